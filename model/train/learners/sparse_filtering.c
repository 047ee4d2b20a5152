/* Sparse filtering (Ngiam and others, 2011, equation 1): features f(z) are divided by their RMS n
 * over the examples, giving g, and each example costs |g|_1 / |g|_2.
 *
 * With f = sqrt(z^2 + epsilon), n^2 = w' C w + epsilon comes from the covariance, so one pass is
 * enough. With f = log(1 + z^2), a pass before it must measure n. */
#include "model/train/layer_trainer.h"

#include <math.h>
#include <stdlib.h>

static const float epsilon = 1e-8f;

typedef struct {
    bool is_log;
    float *gains;      /* 1 / n */
    sfe_matrix slopes; /* of n^2 / 2, in each filter */
} norms;

SFE_INLINE sfe_vec log_square(sfe_vec z) {
    return sfe_log(1.0f + z * z) + epsilon;
}

/* Writes f, and turns z into the derivative of f. */
SFE_INLINE void activate(bool is_log, float *restrict row, float *restrict f, size_t features) {
    if (is_log) {
        memcpy(f, row, features * sizeof *f);
        sfe_map(log_square, f, features);
        for (size_t j = 0; j < features; j++)
            row[j] = 2 * row[j] / (1 + row[j] * row[j]);
    } else {
        for (size_t j = 0; j < features; j++) {
            f[j] = sqrtf(row[j] * row[j] + epsilon);
            row[j] /= f[j];
        }
    }
}

SFE_VECTORISED static void backward_squares(const void *user, const sfe_activations *z) {
    (void)user;
    float *restrict f = z->scratch, *restrict squares = z->float_sums;
    for (size_t i = 0; i < z->count; i++) {
        float *restrict row = z->values + i * z->stride;
        activate(true, row, f, z->features);
        for (size_t j = 0; j < z->features; j++) {
            squares[j] += f[j] * f[j];
            row[j] *= f[j];
        }
    }
}

/* The caller frees the members whatever the outcome. */
static bool measure_norms(norms *n, const sfe_layer_trainer *trainer, sfe_matrix weights,
                          sfe_error *error) {
    const sfe_forward_backward pass = {backward_squares, .float_sum_count = weights.rows,
                                       .scratch_tiles = 1};
    sfe_means means = {0};
    *n = (norms){trainer->recipe->activation == SFE_LOG_SQUARE,
                 .gains = malloc(weights.rows * sizeof(float))};
    bool ok =
        sfe_allocated(n->gains, error) &&
        (!n->is_log || sfe_forward_backward_run(&pass, &trainer->data, weights, &means, error));
    n->slopes = n->is_log ? sfe_matrix_copy(means.correlation)
                          : sfe_matmul(weights, trainer->data.preprocess->covariance);
    ok = ok && sfe_matrix_ok(n->slopes, error);
    for (size_t j = 0; ok && j < weights.rows; j++) {
        const double square =
            n->is_log
                ? means.float_sums[j]
                : sfe_dot(sfe_row(n->slopes, j), sfe_row(weights, j), weights.columns) + epsilon;
        n->gains[j] = (float)(1 / sqrt(square));
    }
    sfe_means_free(&means);
    return ok;
}

static void free_norms(norms *n) {
    free(n->gains);
    sfe_matrix_free(&n->slopes);
}

/* Turns z into the cost's slope at fixed n, and sums the slope in f times f for the slope in n. */
SFE_VECTORISED static void backward(const void *user, const sfe_activations *z) {
    const norms *n = user;
    const float *restrict gains = n->gains;
    float *restrict f = z->scratch, *restrict pull = z->float_sums;
    for (size_t i = 0; i < z->count; i++) {
        float *restrict row = z->values + i * z->stride;
        float sum = 0, squares = 0;
        activate(n->is_log, row, f, z->features);
#pragma omp simd reduction(+ : sum, squares)
        for (size_t j = 0; j < z->features; j++) {
            const float g = f[j] * gains[j];
            sum += g;
            squares += g * g;
        }
        const float inverse_length = 1 / sqrtf(squares), level = sum / squares;
        z->sums[0] += sum * inverse_length;
        for (size_t j = 0; j < z->features; j++) {
            const float slope = (1 - f[j] * gains[j] * level) * inverse_length * gains[j];
            pull[j] += slope * f[j];
            row[j] *= slope;
        }
    }
}

static bool objective(const sfe_layer_trainer *trainer, sfe_matrix weights, double *value,
                      double *gradient, sfe_error *error) {
    const size_t features = weights.rows, dimensions = weights.columns;
    norms n;
    const sfe_forward_backward pass = {backward, &n, .sum_count = 1, .float_sum_count = features,
                                       .scratch_tiles = 1};
    sfe_means means = {0};
    const bool ok = measure_norms(&n, trainer, weights, error) &&
                    sfe_forward_backward_run(&pass, &trainer->data, weights, &means, error);
    if (ok) {
        *value = means.sums[0];
        memcpy(gradient, means.correlation.values, features * dimensions * sizeof *gradient);
        for (size_t j = 0; j < features; j++)
            sfe_add_scaled(gradient + j * dimensions,
                           -means.float_sums[j] * n.gains[j] * n.gains[j], sfe_row(n.slopes, j),
                           dimensions);
    }
    sfe_means_free(&means);
    free_norms(&n);
    /* The recipe weighs the error for each dimension against the cost for each feature. */
    const double weight = trainer->recipe->reconstruction * (double)features;
    return ok && (weight <= 0 || sfe_add_reconstruction(trainer->data.preprocess, weights, weight,
                                                        value, gradient, error));
}

static bool store(const sfe_layer_trainer *trainer, sfe_error *error) {
    if (trainer->recipe->activation != SFE_LOG_SQUARE)
        return sfe_trainer_store_filters(trainer, error);
    const size_t features = trainer->weights.rows;
    norms n;
    sfe_matrix scale = sfe_matrix_zeros(1, features);
    bool ok = measure_norms(&n, trainer, trainer->weights, error) && sfe_matrix_ok(scale, error);
    for (size_t j = 0; ok && j < features; j++)
        scale.values[j] = 1 / (double)n.gains[j];
    ok = ok && sfe_trainer_store_layer(trainer, &sfe_layer_log, trainer->weights, error) &&
         sfe_trainer_store_tensor(trainer, "scale", SFE_VECTOR, features, scale.values, error);
    sfe_matrix_free(&scale);
    free_norms(&n);
    return ok;
}

/* On speech the filters collapse onto a few directions long before the objective converges, and
 * accuracy falls with them; hence the drift limit, and so few iterations behind it. */
const sfe_learner sfe_sparse_filtering = {
    .name = "sparse-filtering",
    .iterations = 20,
    .objective = objective,
    .learn = sfe_lbfgs_learn,
    .store = store,
};
