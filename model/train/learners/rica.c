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

/* Adds `gain` times a gradient in the unit filters to the gradient in their weights. */
static void add_through_length(sfe_matrix weights, sfe_matrix in_unit, double gain,
                               double *gradient) {
    for (size_t j = 0; j < weights.rows; j++) {
        double *row = gradient + j * weights.columns;
        const double squares = sfe_row_dot(weights, weights, j), scale = gain / sqrt(squares);
        const double along = scale * sfe_row_dot(in_unit, weights, j) / squares;
        sfe_add_scaled(row, scale, sfe_row(in_unit, j), weights.columns);
        sfe_add_scaled(row, -along, sfe_row(weights, j), weights.columns);
    }
}

/* The error is trace (a U'U - I) C (a U'U - I), so it needs only the covariance. More unit filters
 * than dimensions would overshoot, which the gain a undoes. */
bool sfe_add_reconstruction(sfe_arena *scratch, const sfe_preprocess *preprocess,
                            sfe_matrix weights, double weight, double *value, double *gradient,
                            sfe_error *error) {
    const double dimensions = (double)weights.columns;
    const double a = fmin(1, dimensions / (double)weights.rows);
    const sfe_matrix unit = sfe_unit_rows(scratch, weights);
    const sfe_matrix spread = sfe_matmul(scratch, unit, preprocess->covariance);
    const sfe_matrix gram = sfe_matmul_nt(scratch, unit, unit);
    const sfe_matrix responses = sfe_matmul_nt(scratch, spread, unit);
    const sfe_matrix in_unit = sfe_matmul(scratch, gram, spread);
    const sfe_matrix second_term = sfe_matmul(scratch, responses, unit);
    if (!sfe_arena_check(scratch, error))
        return false;
    *value += weight / dimensions *
              (sfe_trace(preprocess->covariance) - 2 * a * sfe_trace(responses) +
               a * a * sfe_dot(gram.values, responses.values, sfe_matrix_size(gram)));
    sfe_add_scaled(in_unit.values, 1, second_term.values, sfe_matrix_size(in_unit));
    sfe_add_scaled(in_unit.values, -2 / a, spread.values, sfe_matrix_size(in_unit));
    add_through_length(weights, in_unit, 2 * a * a * weight / dimensions, gradient);
    return true;
}

SFE_VECTORISED static void backward(const void *user SFE_UNUSED, const sfe_activations *z) {
    for (size_t i = 0; i < z->count; i++) {
        float *restrict row = z->values + i * z->stride, sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < z->features; j++) {
            const float magnitude = sqrtf(row[j] * row[j] + epsilon);
            sum += magnitude;
            row[j] /= magnitude;
        }
        z->sums[0] += sum;
    }
}

/* The objective is (sparsity |z|_1 + error / 2) / dimensions. */
static bool objective(const sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_matrix weights,
                      double *value, double *gradient, sfe_error *error) {
    const settings *own = sfe_trainer_settings(trainer);
    const double gain = own->sparsity / (double)weights.columns;
    const sfe_matrix unit = sfe_unit_rows(scratch, weights);
    const sfe_forward_backward pass = {.backward = backward, .sum_count = 1};
    sfe_means means;
    if (!sfe_forward_backward_run(&pass, scratch, &trainer->data, unit, &means, error))
        return false;
    *value = gain * means.sums[0];
    memset(gradient, 0, sfe_matrix_size(weights) * sizeof *gradient);
    add_through_length(weights, means.correlation, gain, gradient);
    sfe_arena_free(scratch);
    return sfe_add_reconstruction(scratch, trainer->data.preprocess, weights, 0.5, value, gradient,
                                  error);
}

const sfe_learner sfe_learner_rica = {
    .name = "rica",
    .speech_defaults = {"iterations=30"},
    .defaults = {"max_examples=100000"},
    .matrix_defaults = {"prepare=zca"},
    .settings = settings_table,
    .objective = objective,
    .learn = sfe_lbfgs_learn,
    .store = sfe_trainer_store_filters,
};
