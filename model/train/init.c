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

sfe_matrix sfe_init_filters(const sfe_recipe *recipe, size_t layer, size_t features,
                            size_t dimensions) {
    sfe_random random = {.state = (uint64_t)recipe->seed + (layer << 48)};
    sfe_matrix weights = sfe_matrix_zeros(features, dimensions + recipe->learner->has_biases);
    for (size_t j = 0; weights.values && j < features; j++) {
        double *filter = sfe_row(weights, j);
        if (recipe->start == SFE_INIT_LOCAL && layer == 0)
            draw_local(filter, &recipe->frontend, ((double)j + 0.5) / (double)features, &random);
        else
            for (size_t k = 0; k < dimensions; k++)
                filter[k] = sfe_random_normal(&random);
    }
    sfe_normalise_rows(weights);
    return weights;
}

bool sfe_filter_drift(sfe_matrix start, sfe_matrix weights, sfe_matrix covariance, double *drift,
                      sfe_error *error) {
    const size_t features = weights.rows, width = covariance.rows;
    sfe_matrix then = sfe_matrix_corner(start, features, width);
    sfe_matrix now = sfe_matrix_corner(weights, features, width);
    sfe_matrix then_spread = sfe_matmul(then, covariance);
    sfe_matrix now_spread = sfe_matmul(now, covariance);
    bool ok = false;
    if (!sfe_matrices_ok(error, &then_spread, &now_spread))
        goto done;
    *drift = 1;
    for (size_t j = 0; j < features; j++) {
        const double variances = sfe_dot(sfe_row(then_spread, j), sfe_row(then, j), width) *
                                 sfe_dot(sfe_row(now_spread, j), sfe_row(now, j), width);
        if (variances > 0)
            *drift -= sfe_dot(sfe_row(then_spread, j), sfe_row(now, j), width) / sqrt(variances) /
                      (double)features;
    }
    ok = true;
done:
    sfe_matrices_free(&then, &now, &then_spread, &now_spread);
    return ok;
}
