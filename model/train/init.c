#include "model/train/init.h"

#include "common/random.h"

/* A local filter's bell curve has this standard deviation, as a share of the mel scale. */
static const double local_width = 0.13;

/* Noise on the mel bands around `centre`, a share of the scale, turned into weights on the cepstra
 * of each frame and order of the window. */
static void draw_local(double *filter, const sfe_frontend *frontend, double centre,
                       sfe_random *random) {
    for (size_t band = 0; band < frontend->bands; band++) {
        const double place = ((double)band + 0.5) / (double)frontend->bands;
        const double bell = exp(-pow((place - centre) / local_width, 2) / 2);
        double cosines[SFE_MAX_CEPSTRA];
        for (size_t k = 0; k < frontend->cepstra; k++)
            cosines[k] = cos(M_PI * place * (double)k);
        for (size_t i = 0; i < sfe_frontend_window(frontend); i += frontend->cepstra)
            sfe_add_scaled(filter + i, bell * sfe_random_normal(random), cosines,
                           frontend->cepstra);
    }
}

sfe_matrix sfe_init_filters(const sfe_layer_trainer *trainer, size_t features) {
    const sfe_recipe *recipe = trainer->recipe;
    const size_t dimensions = trainer->data.preprocess->dimensions;
    sfe_random random = {(uint64_t)recipe->seed + (trainer->layer << 48)};
    sfe_matrix weights = sfe_matrix_zeros(features, dimensions + recipe->learner->has_biases);
    for (size_t j = 0; weights.values && j < features; j++) {
        double *filter = sfe_row(weights, j);
        if (recipe->start == SFE_INIT_LOCAL && trainer->layer == 0)
            draw_local(filter, &recipe->frontend, ((double)j + 0.5) / (double)features, &random);
        else
            for (size_t k = 0; k < dimensions; k++)
                filter[k] = sfe_random_normal(&random);
    }
    sfe_normalise_rows(weights);
    return weights;
}

bool sfe_filter_drift(const sfe_layer_trainer *trainer, double *drift, sfe_error *error) {
    const sfe_preprocess *preprocess = trainer->data.preprocess;
    const size_t features = trainer->weights.rows, width = preprocess->dimensions;
    sfe_matrix then = sfe_matrix_corner(trainer->start, features, width);
    sfe_matrix now = sfe_matrix_corner(trainer->weights, features, width);
    sfe_matrix then_spread = sfe_matmul(then, preprocess->covariance);
    sfe_matrix now_spread = sfe_matmul(now, preprocess->covariance);
    const bool ok = sfe_matrix_ok(then_spread, error) && sfe_matrix_ok(now_spread, error);
    *drift = 1;
    for (size_t j = 0; ok && j < features; j++) {
        const double variances = sfe_dot(sfe_row(then_spread, j), sfe_row(then, j), width) *
                                 sfe_dot(sfe_row(now_spread, j), sfe_row(now, j), width);
        if (variances > 0)
            *drift -= sfe_dot(sfe_row(then_spread, j), sfe_row(now, j), width) / sqrt(variances) /
                      (double)features;
    }
    sfe_matrices_free(&then, &now, &then_spread, &now_spread);
    return ok;
}
