/* An affine map of split features, out = weights split(x) + bias, in 8-bit integers. Each row of
 * the input, and each output's weights, are rounded to 127 steps of their largest value. */
#pragma once

#include "model/encoder/affine.h"

/* Once its outputs are set, any number of threads may run it. */
typedef struct sfe_split_affine sfe_split_affine;

/* `features` is the width of x, before the split. Release it with free. */
sfe_split_affine *sfe_split_affine_open(const sfe_kernel *kernel, size_t features, size_t outputs,
                                        sfe_error *error);

/* Sets one output's 2 x `features` weights, and its bias. */
void sfe_split_affine_set(sfe_split_affine *affine, size_t output, const float *weights,
                          float bias);

/* Fails only for lack of memory. */
bool sfe_split_affine_run(const sfe_split_affine *affine, const sfe_batch *batch, sfe_error *error);
