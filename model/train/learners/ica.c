/* Symmetric FastICA (Hyvarinen, 1999) with the log cosh contrast. It whitens the largest principal
 * components of the prepared input, one for each feature, and learns a rotation of them. */
#include "model/train/layer_trainer.h"

#include <math.h>

SFE_INLINE sfe_vec log_cosh(sfe_vec z) {
    return sfe_abs(z) + sfe_log(0.5f + 0.5f * sfe_exp(-2.0f * sfe_abs(z)));
}

/* Turns z into tanh z, and sums its derivative. */
SFE_VECTORISED static void backward(const void *user, const sfe_activations *z) {
    (void)user;
    float *restrict contrast = z->scratch, *restrict slopes = z->float_sums;
    for (size_t i = 0; i < z->count; i++) {
        float *restrict row = z->values + i * z->stride, sum = 0;
        memcpy(contrast, row, z->features * sizeof *row);
        sfe_map(log_cosh, contrast, z->features);
        sfe_map(sfe_tanh, row, z->features);
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < z->features; j++) {
            sum += contrast[j];
            slopes[j] += 1 - row[j] * row[j];
        }
        z->sums[0] += sum / (float)z->features;
    }
}

/* The top `count` eigenvectors, each divided by its eigenvalue to the power `power`. */
static sfe_matrix scaled_axes(sfe_matrix symmetric, size_t count, double power) {
    sfe_matrix values, axes = sfe_eigen(symmetric, &values);
    axes.rows = count;
    for (size_t i = 0; axes.values && i < count; i++)
        sfe_scale(sfe_row(axes, i), pow(fmax(values.values[i], 1e-16 * values.values[0]), -power),
                  axes.columns);
    sfe_matrix_free(&values);
    return axes;
}

/* Makes the weights the rotation nearest to R, (R R')^(-1/2) R, of the whitened input. Frees R. */
static bool take_rotation(sfe_layer_trainer *trainer, sfe_matrix rotation, sfe_matrix whitening,
                          sfe_error *error) {
    sfe_matrix work = sfe_matmul_nt(rotation, rotation);
    sfe_matrix_replace(&work, scaled_axes(work, work.rows, 0.25));
    sfe_matrix_replace(&work, sfe_matmul_tn(work, work));
    sfe_matrix_replace(&work, sfe_matmul(work, rotation));
    sfe_matrix_replace(&work, sfe_matmul(work, whitening));
    sfe_matrix_free(&rotation);
    if (work.values)
        sfe_matrix_replace(&trainer->weights, work);
    return sfe_matrix_ok(work, error);
}

/* In whitened terms, w becomes the mean of x tanh(w x), less w times the mean derivative. */
static bool iterate(sfe_layer_trainer *trainer, sfe_matrix whitening, sfe_error *error) {
    const sfe_forward_backward pass = {.backward = backward,
                                       .sum_count = 1,
                                       .float_sum_count = trainer->weights.rows,
                                       .scratch_tiles = 1};
    sfe_matrix spread = sfe_matmul(trainer->weights, trainer->data.preprocess->covariance);
    sfe_means means = {0};
    bool ok = false;
    if (!sfe_matrix_ok(spread, error))
        goto done;
    if (!sfe_forward_backward_run(&pass, &trainer->data, trainer->weights, &means, error))
        goto done;
    for (size_t j = 0; j < spread.rows; j++)
        sfe_add_scaled(sfe_row(means.correlation, j), -means.float_sums[j], sfe_row(spread, j),
                       spread.columns);
    if (!take_rotation(trainer, sfe_matmul_nt(means.correlation, whitening), whitening, error))
        goto done;
    ok = sfe_trainer_record(trainer, means.sums[0], error);
done:
    sfe_means_free(&means);
    sfe_matrix_free(&spread);
    return ok;
}

static bool learn(sfe_layer_trainer *trainer, sfe_error *error) {
    const sfe_matrix covariance = trainer->data.preprocess->covariance;
    sfe_matrix whitening = scaled_axes(covariance, trainer->weights.rows, 0.5);
    /* Weights from a checkpoint are carried into whitened terms. Random ones are as good as they
     * are, and would be all but singular there. */
    sfe_matrix start = sfe_trainer_iterations(trainer) ? sfe_matmul(trainer->weights, covariance)
                                                       : sfe_matrix_copy(trainer->weights);
    sfe_matrix rotation = sfe_trainer_iterations(trainer)
                              ? sfe_matmul_nt(start, whitening)
                              : sfe_matrix_corner(start, start.rows, start.rows);
    bool ok = false;
    if (!take_rotation(trainer, rotation, whitening, error))
        goto done;
    while (!trainer->stop_reason)
        if (!iterate(trainer, whitening, error))
            goto done;
    ok = true;
done:
    sfe_matrices_free(&whitening, &start);
    return ok;
}

const sfe_learner sfe_learner_ica = {
    .name = "ica",
    .speech_defaults = "iterations=50",
    .defaults = "max_examples=100000",
    .stays_within_rank = true,
    .learn = learn,
    .store = sfe_trainer_store_filters,
};
