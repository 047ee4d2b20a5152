/* An affine map in 16-bit integers, for a first layer. docs/model-file.md says how its inputs and
 * weights are rounded. */
#pragma once

#include "model/encoder/affine.h"

/* Once its outputs are set, any number of threads may run it. */
typedef struct sfe_int16_affine sfe_int16_affine;

/* Release it with free. */
sfe_int16_affine *sfe_int16_affine_open(const sfe_kernel *kernel, size_t inputs, size_t outputs,
                                        sfe_error *error);

/* Sets one output's weights, and its bias. */
void sfe_int16_affine_set(sfe_int16_affine *affine, size_t output, const double *weights,
                          double bias);

/* The bytes of a batch's scratch that each row needs. */
size_t sfe_int16_affine_scratch(const sfe_int16_affine *affine);

/* The input rows must overlap or touch, as the windows of audio do. */
void sfe_int16_affine_run(const sfe_int16_affine *affine, const sfe_batch *batch);
