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

/* The rows of a batch, on their way through. */
typedef struct {
    size_t depth;   /* values in a row */
    int8_t *values; /* of each row */
    float *steps;   /* that each row's values count */
    int32_t *sums;
    void *scratch; /* starts the one allocation */
} sfe_rounded_rows;

/* Rounds the batch's first `width` inputs to `step`, or else, if that is 0, each row to its own.
 * Zeros follow, up to a multiple of SFE_INT8_STEP. The caller fills any rest of each row. */
bool sfe_split_affine_round(const sfe_split_affine *affine, const sfe_batch *batch, size_t width,
                            float step, sfe_rounded_rows *rounded, sfe_error *error);

/* Writes the batch's output, to which it may add the input, and frees the rounded rows. */
void sfe_split_affine_finish(const sfe_split_affine *affine, sfe_rounded_rows *rounded,
                             bool adds_input, const sfe_batch *batch);

/* Both steps, with each row's own rounding. Fails only for lack of memory. */
bool sfe_split_affine_run(const sfe_split_affine *affine, const sfe_batch *batch, sfe_error *error);
