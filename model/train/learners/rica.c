/* Reconstruction ICA (Le and others, 2011): an L1 penalty on the responses of unit-length filters,
 * and in place of ICA's orthogonality, the error of rebuilding each example from them. */
#include "model/train/layer_trainer.h"

#include <math.h>

typedef struct {
    double sparsity;
} settings;

static const sfe_setting settings_table[] = {
    {"sparsity", "X", "the weight of the L1 penalty", "0.3", SFE_REAL(settings, sparsity, 1000000)},
    {0},
};

static const float epsilon = 1e-4f;

/* Adds `gain` times a gradient in the unit filters to the gradient in the weights they come from.
 */
static void add_through_length(sfe_matrix weights, sfe_matrix slope, double gain,
                               double *gradient) {
    for (size_t j = 0, n = weights.columns; j < weights.rows; j++, gradient += n) {
        const double *w = sfe_row(weights, j), squares = sfe_dot(w, w, n);
        sfe_add_scaled(gradient, gain / sqrt(squares), sfe_row(slope, j), n);
        sfe_add_scaled(gradient, -gain / sqrt(squares) * sfe_dot(sfe_row(slope, j), w, n) / squares,
                       w, n);
    }
}

/* The error is trace (a U'U - I) C (a U'U - I), so it needs only the covariance. More unit filters
 * than dimensions would overshoot, which the gain a undoes. */
bool sfe_add_reconstruction(const sfe_preprocess *preprocess, sfe_matrix weights, double weight,
                            double *value, double *gradient, sfe_error *error) {
    const double dimensions = (double)weights.columns,
                 a = fmin(1, dimensions / (double)weights.rows);
    sfe_matrix unit = sfe_matrix_copy(weights);
    sfe_normalise_rows(unit);
    sfe_matrix spread = sfe_matmul(unit, preprocess->covariance);
    sfe_matrix gram = sfe_matmul_nt(unit, unit), responses = sfe_matmul_nt(spread, unit);
    sfe_matrix slope = sfe_matmul(gram, spread), other_half = sfe_matmul(responses, unit);
    const bool ok = sfe_matrices_ok(error, &slope, &other_half);
    if (ok) {
        *value += weight / dimensions *
                  (sfe_trace(preprocess->covariance) - 2 * a * sfe_trace(responses) +
                   a * a * sfe_dot(gram.values, responses.values, sfe_matrix_size(gram)));
        sfe_add_scaled(slope.values, 1, other_half.values, sfe_matrix_size(slope));
        sfe_add_scaled(slope.values, -2 / a, spread.values, sfe_matrix_size(slope));
        add_through_length(weights, slope, 2 * a * a * weight / dimensions, gradient);
    }
    sfe_matrices_free(&unit, &spread, &gram, &responses, &slope, &other_half);
    return ok;
}

SFE_VECTORISED static void backward(const void *user, const sfe_activations *z) {
    (void)user;
    for (size_t i = 0; i < z->count; i++) {
        float *restrict row = z->values + i * z->stride, sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < z->features; j++) {
            const float size = sqrtf(row[j] * row[j] + epsilon);
            sum += size;
            row[j] /= size;
        }
        z->sums[0] += sum;
    }
}

/* (sparsity |z|_1 + error / 2) / dimensions */
static bool objective(const sfe_layer_trainer *trainer, sfe_matrix weights, double *value,
                      double *gradient, sfe_error *error) {
    const settings *own = sfe_trainer_settings(trainer);
    const double gain = own->sparsity / (double)weights.columns;
    sfe_matrix unit = sfe_matrix_copy(weights);
    sfe_normalise_rows(unit);
    sfe_means means;
    const bool ok =
        sfe_forward_backward_run(&(sfe_forward_backward){.backward = backward, .sum_count = 1},
                                 &trainer->data, unit, &means, error);
    if (ok) {
        *value = gain * means.sums[0];
        memset(gradient, 0, sfe_matrix_size(weights) * sizeof *gradient);
        add_through_length(weights, means.correlation, gain, gradient);
    }
    sfe_means_free(&means);
    sfe_matrix_free(&unit);
    if (!ok)
        return false;
    return sfe_add_reconstruction(trainer->data.preprocess, weights, 0.5, value, gradient, error);
}

const sfe_learner sfe_learner_rica = {
    .name = "rica",
    .speech_defaults = "iterations=30",
    .defaults = "max_examples=100000",
    .matrix_defaults = "prepare=zca",
    .settings = settings_table,
    .objective = objective,
    .learn = sfe_lbfgs_learn,
    .store = sfe_trainer_store_filters,
};
