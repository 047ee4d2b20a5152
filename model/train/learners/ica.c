/* Symmetric FastICA (Hyvarinen, 1999) with the log cosh contrast. It whitens the largest principal
 * components of the prepared input, one for each feature, and learns a rotation of them. */
#include "model/train/layer_trainer.h"

#include <math.h>

SFE_INLINE sfe_vec log_cosh(sfe_vec z) {
    return sfe_abs(z) + sfe_log(0.5f + 0.5f * sfe_exp(-2.0f * sfe_abs(z)));
}

/* Turns z into tanh z, and sums its derivative. */
SFE_VECTORISED static void backward(const void *user SFE_UNUSED, const sfe_activations *z) {
    float *restrict contrast = z->scratch, *restrict derivatives = z->float_sums;
    for (size_t i = 0; i < z->count; i++) {
        float *restrict row = z->values + i * z->stride, sum = 0;
        memcpy(contrast, row, z->features * sizeof *row);
        sfe_map(log_cosh, contrast, z->features);
        sfe_map(sfe_tanh, row, z->features);
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < z->features; j++) {
            sum += contrast[j];
            derivatives[j] += 1 - row[j] * row[j];
        }
        z->sums[0] += sum / (float)z->features;
    }
}

/* The top `count` eigenvectors, each divided by its eigenvalue to the power `power`. */
static sfe_matrix scaled_axes(sfe_arena *arena, sfe_matrix symmetric, size_t count, double power) {
    const sfe_eigen eigen = sfe_eigen_of(arena, symmetric);
    sfe_matrix axes = eigen.vectors;
    axes.rows = count;
    for (size_t i = 0; eigen.values && i < count; i++) {
        const double value = fmax(eigen.values[i], 1e-16 * eigen.values[0]);
        sfe_scale(sfe_row(axes, i), pow(value, -power), axes.columns);
    }
    return axes;
}

/* Makes the weights the rotation nearest to R, (R R')^(-1/2) R, of the whitened input. */
static bool take_rotation(sfe_layer_trainer *trainer, sfe_matrix r, sfe_matrix whitening,
                          sfe_error *error) {
    sfe_arena scratch = {0};
    const sfe_matrix axes = scaled_axes(&scratch, sfe_matmul_nt(&scratch, r, r), r.rows, 0.25);
    const sfe_matrix rotation = sfe_matmul(&scratch, sfe_matmul_tn(&scratch, axes, axes), r);
    const sfe_matrix weights = sfe_matmul(&scratch, rotation, whitening);
    const bool ok = sfe_arena_check(&scratch, error);
    if (ok)
        memcpy(trainer->weights.values, weights.values, sfe_matrix_size(weights) * sizeof(double));
    sfe_arena_free(&scratch);
    return ok;
}

/* In whitened terms, w becomes the mean of x tanh(w x), less w times the mean derivative. */
static bool iterate(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_matrix whitening,
                    sfe_error *error) {
    const sfe_matrix weights = trainer->weights;
    const sfe_forward_backward pass = {
        .backward = backward, .sum_count = 1, .float_sum_count = weights.rows, .scratch_tiles = 1};
    const sfe_matrix spread = sfe_matmul(scratch, weights, trainer->data.preprocess->covariance);
    sfe_means means;
    if (!sfe_forward_backward_run(&pass, scratch, &trainer->data, weights, &means, error))
        return false;
    for (size_t j = 0; j < spread.rows; j++)
        sfe_add_scaled(sfe_row(means.correlation, j), -means.float_sums[j], sfe_row(spread, j),
                       spread.columns);
    const sfe_matrix whitened = sfe_matmul_nt(scratch, means.correlation, whitening);
    if (!take_rotation(trainer, whitened, whitening, error))
        return false;
    return sfe_trainer_record(trainer, means.sums[0], error);
}

static bool learn(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    const sfe_matrix weights = trainer->weights, covariance = trainer->data.preprocess->covariance;
    const sfe_matrix whitening = scaled_axes(scratch, covariance, weights.rows, 0.5);
    /* Weights from a checkpoint are carried into whitened terms. Random ones are as good as they
     * are, and would be all but singular there. */
    const bool is_resumed = sfe_trainer_iterations(trainer) > 0;
    const sfe_matrix start =
        is_resumed ? sfe_matmul_nt(scratch, sfe_matmul(scratch, weights, covariance), whitening)
                   : sfe_matrix_corner(scratch, weights, weights.rows, weights.rows);
    if (!take_rotation(trainer, start, whitening, error))
        return false;
    while (!trainer->stop_reason) {
        sfe_arena for_iteration = {0};
        const bool ok = iterate(trainer, &for_iteration, whitening, error);
        sfe_arena_free(&for_iteration);
        if (!ok)
            return false;
    }
    return true;
}

const sfe_learner sfe_learner_ica = {
    .name = "ica",
    .speech_defaults = {"iterations=50"},
    .defaults = {"max_examples=100000"},
    .stays_within_rank = true,
    .learn = learn,
    .store = sfe_trainer_store_filters,
};
