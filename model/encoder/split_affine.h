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

/* The bytes of a batch's scratch that each row needs. */
size_t sfe_split_affine_scratch(const sfe_split_affine *affine);

/* The rows of a batch, on their way through its scratch. */
typedef struct {
    size_t depth;   /* values in a row */
    int8_t *values; /* of each row */
    float *steps;   /* that each row's values count */
    int32_t *sums;
} sfe_rounded_rows;

/* Rounds the batch's first `width` inputs to `step`, or else, if that is 0, each row to its own.
 * Zeros follow, up to a multiple of SFE_INT8_STEP. The caller fills any rest of each row. */
sfe_rounded_rows sfe_split_affine_round(const sfe_split_affine *affine, const sfe_batch *batch,
                                        size_t width, float step);

/* Writes the batch's output, to which it may add the input. */
void sfe_split_affine_finish(const sfe_split_affine *affine, const sfe_rounded_rows *rounded,
                             bool adds_input, const sfe_batch *batch);

/* Both steps, with each row's own rounding. */
void sfe_split_affine_run(const sfe_split_affine *affine, const sfe_batch *batch);
