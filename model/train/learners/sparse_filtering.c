/* Sparse filtering (Ngiam and others, 2011, equation 1): features f(z) are divided by their RMS n
 * over the examples, giving g, and each example costs |g|_1 / |g|_2.
 *
 * With f = sqrt(z^2 + epsilon), n^2 = w' C w + epsilon comes from the covariance, so one pass is
 * enough. With f = log(1 + z^2), a pass before it must measure n. */
#include "model/train/layer_trainer.h"

#include <math.h>

typedef struct {
    long is_log; /* the activation */
    double reconstruction;
} settings;

static const char *const activations[] = {"soft-absolute", "log", NULL};

static const sfe_setting settings_table[] = {
    {"activation", "NAME", "the features' nonlinearity", SFE_CHOICE(settings, is_log, activations)},
    {"reconstruction", "X", "the weight of RICA's penalty",
     SFE_REAL(settings, reconstruction, 1000000)},
    {0},
};

static bool takes_offsets(const void *own) {
    return !((const settings *)own)->is_log;
}

static const float epsilon = 1e-8f;

typedef struct {
    bool is_log;
    float *gains;         /* 1 / n */
    sfe_matrix gradients; /* of n^2 / 2, in each filter */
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

SFE_VECTORISED static void backward_squares(const void *user SFE_UNUSED, const sfe_activations *z) {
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

static bool measure_norms(norms *n, const sfe_layer_trainer *trainer, sfe_arena *scratch,
                          sfe_matrix weights, sfe_error *error) {
    const settings *own = sfe_trainer_settings(trainer);
    n->is_log = own->is_log;
    n->gains = sfe_arena_allocate(scratch, weights.rows, sizeof *n->gains);
    if (!n->is_log) {
        n->gradients = sfe_matmul(scratch, weights, trainer->data.preprocess->covariance);
        for (size_t j = 0; n->gradients.values && j < weights.rows; j++)
            n->gains[j] = (float)(1 / sqrt(sfe_row_dot(n->gradients, weights, j) + epsilon));
        return sfe_arena_check(scratch, error);
    }
    const sfe_forward_backward pass = {
        .backward = backward_squares, .float_sum_count = weights.rows, .scratch_tiles = 1};
    sfe_means means;
    if (!sfe_forward_backward_run(&pass, scratch, &trainer->data, weights, &means, error))
        return false;
    n->gradients = means.correlation;
    for (size_t j = 0; j < weights.rows; j++)
        n->gains[j] = (float)(1 / sqrt(means.float_sums[j]));
    return true;
}

/* Turns z into the cost's gradient at fixed n, and sums f times the gradient in f for that in n. */
SFE_VECTORISED static void backward(const void *user, const sfe_activations *z) {
    const norms *n = user;
    const float *restrict gains = n->gains;
    float *restrict f = z->scratch, *restrict through_norms = z->float_sums;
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
            const float in_f = (1 - f[j] * gains[j] * level) * inverse_length * gains[j];
            through_norms[j] += in_f * f[j];
            row[j] *= in_f;
        }
    }
}

static bool objective(const sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_matrix weights,
                      double *value, double *gradient, sfe_error *error) {
    const size_t features = weights.rows, dimensions = weights.columns;
    norms n;
    const sfe_forward_backward pass = {.backward = backward,
                                       .user = &n,
                                       .sum_count = 1,
                                       .float_sum_count = features,
                                       .scratch_tiles = 1};
    sfe_means means;
    if (!measure_norms(&n, trainer, scratch, weights, error))
        return false;
    if (!sfe_forward_backward_run(&pass, scratch, &trainer->data, weights, &means, error))
        return false;
    *value = means.sums[0];
    memcpy(gradient, means.correlation.values, features * dimensions * sizeof *gradient);
    for (size_t j = 0; j < features; j++)
        sfe_add_scaled(gradient + j * dimensions, -means.float_sums[j] * n.gains[j] * n.gains[j],
                       sfe_row(n.gradients, j), dimensions);
    /* The setting weighs the error for each dimension against the cost for each feature. */
    const settings *own = sfe_trainer_settings(trainer);
    const double weight = own->reconstruction * (double)features;
    if (weight == 0)
        return true;
    sfe_arena_free(scratch);
    return sfe_add_reconstruction(scratch, trainer->data.preprocess, weights, weight, value,
                                  gradient, error);
}

static bool store(const sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    const settings *own = sfe_trainer_settings(trainer);
    if (!own->is_log)
        return sfe_trainer_store_filters(trainer, scratch, error);
    const size_t features = trainer->weights.rows;
    double *scale = sfe_arena_allocate(scratch, features, sizeof *scale);
    norms n;
    if (!measure_norms(&n, trainer, scratch, trainer->weights, error))
        return false;
    for (size_t j = 0; j < features; j++)
        scale[j] = 1 / (double)n.gains[j];
    sfe_trainer_store_tensor(trainer, "scale", SFE_VECTOR, features, scale);
    return sfe_trainer_store_layer(trainer, scratch, &sfe_layer_log, trainer->weights, error);
}

/* On speech the filters collapse onto a few directions long before the objective converges, and
 * accuracy falls with them; hence the drift limit, and so few iterations behind it. */
const sfe_learner sfe_learner_sparse_filtering = {
    .name = "sparse-filtering",
    .speech_defaults = {"iterations=20", SFE_SPEECH_RECIPE},
    .takes_offsets = takes_offsets,
    .settings = settings_table,
    .objective = objective,
    .learn = sfe_lbfgs_learn,
    .store = store,
};
