/* An affine map of split features, out = weights split(x) + bias, in 8-bit integers. Each row of
 * the input, and each output's weights, are rounded to 127 steps of their largest value. */
#pragma once

#include "model/encoder/affine.h"

enum { SFE_LARGEST_INT8 = 127 };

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

/* The same in three steps, for a caller that rounds the input in its own way. */
typedef struct {
    size_t row_groups;
    int32_t *sums; /* starts the one allocation */
    float *steps;
    sfe_int8_group *groups;
} sfe_rounded_rows;

bool sfe_rounded_rows_open(sfe_rounded_rows *rounded, const sfe_split_affine *affine, size_t count,
                           sfe_error *error);

/* Starts a row with x, rounded to at most 127 multiples of `step`, and returns that row. The caller
 * fills any groups that x does not reach. */
sfe_int8_group *sfe_rounded_rows_set(const sfe_rounded_rows *rounded, size_t row, const float *x,
                                     size_t count, float step);

/* Writes the batch's output, and frees the rounded rows. */
void sfe_split_affine_finish(const sfe_split_affine *affine, sfe_rounded_rows *rounded,
                             const sfe_batch *batch);
