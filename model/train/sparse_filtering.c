/* Sparse filtering (Ngiam and others, 2011, equation 1): features f = sqrt(z^2 + epsilon) are
 * divided by their RMS n over the examples, giving g, and each example costs |g|_1 / |g|_2.
 * Since n^2 = w' C w + epsilon comes from the covariance, one pass is enough. */
#include "model/train/lesson.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

static const float epsilon = 1e-8f;

/* Turns z into the cost's slope at fixed n, and sums that slope times f for the slope in n. */
SFE_VECTORISED static void respond(const void *user, const sfe_activations *z) {
    const float *restrict gains = user; /* 1 / n */
    float *restrict f = z->scratch, *restrict pull = z->quick_sums;
    for (size_t i = 0; i < z->count; i++) {
        float *restrict row = z->values + i * z->stride;
        float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
        for (size_t j = 0; j < z->features; j++) {
            f[j] = sqrtf(row[j] * row[j] + epsilon);
            const float g = f[j] * gains[j];
            sum += g;
            squares += g * g;
        }
        const float inverse_length = 1 / sqrtf(squares), level = sum / squares;
        z->sums[0] += sum * inverse_length;
        for (size_t j = 0; j < z->features; j++) {
            const float slope = (1 - f[j] * gains[j] * level) * inverse_length * gains[j];
            pull[j] += slope * f[j];
            row[j] *= slope / f[j];
        }
    }
}

static bool objective(const sfe_lesson *lesson, sfe_matrix weights, double *value, double *gradient,
                      sfe_error *error) {
    const size_t features = weights.rows, dimensions = weights.columns;
    sfe_matrix spread = sfe_times(weights, lesson->data.space->covariance);
    float *gains = sfe_allocated(malloc(features * sizeof *gains), error);
    bool ok = gains && sfe_matrix_ok(spread, error);
    for (size_t j = 0; ok && j < features; j++)
        gains[j] = (float)(1 / sqrt(sfe_dot(sfe_row(spread, j), sfe_row(weights, j), dimensions) +
                                    epsilon));

    const sfe_pass pass = {respond, gains, .sum_count = 1, .quick_sum_count = features,
                           .scratch_tiles = 1};
    sfe_pass_result means = {0};
    ok = ok && sfe_pass_run(&pass, &lesson->data, weights, &means, error);
    if (ok) {
        *value = means.sums[0];
        memcpy(gradient, means.correlation.values, features * dimensions * sizeof *gradient);
        for (size_t j = 0; j < features; j++)
            sfe_add_scaled(gradient + j * dimensions, -means.quick_sums[j] * gains[j] * gains[j],
                           sfe_row(spread, j), dimensions);
    }
    sfe_pass_free(&means);
    sfe_matrix_free(&spread);
    free(gains);
    return ok;
}

/* On speech the filters collapse onto a few directions long before the objective converges, and
 * accuracy falls with them; hence so few iterations. */
const sfe_learner sfe_sparse_filtering = {
    .name = "sparse-filtering",
    .iterations = 10,
    .objective = objective,
    .learn = sfe_lesson_minimise,
    .store = sfe_lesson_store_filters,
};
