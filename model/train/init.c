/* Where a layer's filters start, and how far training has taken them from there. */
#include "model/train/layer_trainer.h"

#include "common/random.h"

/* A local filter's bell curve has this standard deviation, as a share of the mel scale. */
static const double local_width = 0.13;

/* Draws noise on the mel bands around `centre`, a share of the scale, and turns it into weights on
 * the cepstra of each frame and order of the window. */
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

sfe_matrix sfe_init_filters(sfe_arena *arena, const sfe_recipe *recipe, size_t layer,
                            size_t features, size_t dimensions) {
    sfe_random random = {.state = (uint64_t)recipe->seed + (layer << 48)};
    const sfe_matrix weights =
        sfe_matrix_zeros(arena, features, dimensions + recipe->learner->has_biases);
    for (size_t j = 0; weights.values && j < features; j++) {
        double *filter = sfe_row(weights, j);
        if (recipe->start == SFE_INIT_LOCAL && layer == 0)
            draw_local(filter, &recipe->frontend, ((double)j + 0.5) / (double)features, &random);
        else
            for (size_t k = 0; k < dimensions; k++)
                filter[k] = sfe_random_normal(&random);
    }
    return sfe_unit_rows(arena, weights);
}

double sfe_filter_drift(sfe_arena *arena, sfe_matrix start, sfe_matrix weights,
                        sfe_matrix covariance) {
    const size_t features = weights.rows;
    const sfe_matrix then = sfe_matrix_corner(arena, start, features, covariance.rows);
    const sfe_matrix now = sfe_matrix_corner(arena, weights, features, covariance.rows);
    const sfe_matrix then_spread = sfe_matmul(arena, then, covariance);
    const sfe_matrix now_spread = sfe_matmul(arena, now, covariance);
    double drift = 1;
    for (size_t j = 0; now_spread.values && j < features; j++) {
        const double variances =
            sfe_row_dot(then_spread, then, j) * sfe_row_dot(now_spread, now, j);
        if (variances > 0)
            drift -= sfe_row_dot(then_spread, now, j) / sqrt(variances) / (double)features;
    }
    return drift;
}
