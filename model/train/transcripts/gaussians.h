/* A Gaussian with a diagonal covariance for each state, and the sums that it is estimated from.
 * Threads may share Gaussians that nobody changes. */
#pragma once

#include <stddef.h>

/* Both the sums and the weights have a row for each state, which is as wide as a frame's terms. */
typedef struct {
    size_t states, dimensions;
    float *weights;
} sfe_gaussians;

/* A frame's terms are its features, their squares, and 1. */
static inline size_t sfe_gaussian_terms(size_t dimensions) {
    return 2 * dimensions + 1;
}

/* Writes the terms that follow the features. */
void sfe_gaussian_expand(float *terms, size_t dimensions);

/* `sums` has the sum of the terms of each state's frames. A state with few frames is drawn towards
 * the Gaussian of all of them. */
void sfe_gaussians_estimate(const sfe_gaussians *gaussians, const double *sums);

/* Writes each state's log likelihood of a frame, less a constant, times `scale`. */
void sfe_gaussians_score(const sfe_gaussians *gaussians, const float *terms, float scale,
                         float *scores);
