/* The two costs of supervised training, with their gradients. Safe on any thread. */
#pragma once

#include "dsp/simd.h"

/* Rows of floats. */
typedef struct {
    float *values;
    size_t rows, columns, stride;
} sfe_block;

static inline float *sfe_block_row(sfe_block block, size_t row) {
    return block.values + row * block.stride;
}

/* Returns the summed cross-entropy of rows of scores against their states, and replaces the scores
 * with its gradient. Adds to `right` the rows whose likeliest phone is their state's. */
double sfe_cross_entropy(sfe_block scores, const uint16_t *states, double *right);

/* Returns the summed sparse-filtering cost of rows of responses, and writes `weight` times its
 * gradient, shaped as they are. `scratch` has room for two rows. */
double sfe_sparse_filtering_cost(sfe_block responses, float weight, float *gradient,
                                 float *scratch);
