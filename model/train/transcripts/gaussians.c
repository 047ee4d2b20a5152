#include "model/train/transcripts/gaussians.h"

#include "dsp/simd.h"

#include <math.h>

/* The Gaussian of all frames counts as this many frames of each state. */
static const double prior_frames = 5;

/* No variance is less than this share of that of all frames, or digital silence would have none. */
static const double least_variance = 0.05;

void sfe_gaussian_expand(float *terms, size_t dimensions) {
    for (size_t d = 0; d < dimensions; d++)
        terms[dimensions + d] = terms[d] * terms[d];
    terms[2 * dimensions] = 1;
}

static double sum_over_states(const sfe_gaussians *gaussians, const double *sums, size_t term) {
    double total = 0;
    for (size_t s = 0; s < gaussians->states; s++)
        total += sums[s * sfe_gaussian_terms(gaussians->dimensions) + term];
    return total;
}

void sfe_gaussians_estimate(const sfe_gaussians *gaussians, const double *sums) {
    const size_t n = gaussians->dimensions, width = sfe_gaussian_terms(n);
    const double all_frames = fmax(sum_over_states(gaussians, sums, 2 * n), 1);
    memset(gaussians->weights, 0, gaussians->states * width * sizeof(float));
    for (size_t d = 0; d < n; d++) {
        const double all_mean = sum_over_states(gaussians, sums, d) / all_frames;
        const double all_square = sum_over_states(gaussians, sums, n + d) / all_frames;
        const double least = least_variance * fmax(all_square - all_mean * all_mean, 1e-4);
        for (size_t s = 0; s < gaussians->states; s++) {
            const double *own = sums + s * width, frames = own[2 * n] + prior_frames;
            const double mean = (own[d] + prior_frames * all_mean) / frames;
            const double square = (own[n + d] + prior_frames * all_square) / frames;
            const double variance = fmax(square - mean * mean, least);
            float *weights = gaussians->weights + s * width;
            weights[d] = (float)(mean / variance);
            weights[n + d] = (float)(-0.5 / variance);
            weights[2 * n] -= (float)(0.5 * (mean * mean / variance + log(variance)));
        }
    }
}

SFE_VECTORISED static void score(const sfe_gaussians *gaussians, const float *terms, float scale,
                                 float *scores) {
    const size_t width = sfe_gaussian_terms(gaussians->dimensions);
    for (size_t s = 0; s < gaussians->states; s++)
        scores[s] = scale * sfe_dot_floats(gaussians->weights + s * width, terms, width);
}

void sfe_gaussians_score(const sfe_gaussians *gaussians, const float *terms, float scale,
                         float *scores) {
    score(gaussians, terms, scale, scores);
}
