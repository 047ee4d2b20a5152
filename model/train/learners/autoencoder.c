/* A sparse autoencoder with tied weights and a linear decoder. With h = sigmoid(W y + b), it
 * minimises (|W'h - y|^2 / 2 + sparsity |h|_1) / dimensions. Since
 * |W'h - y|^2 = h'(W W')h - 2 h'z + |y|^2, no example is ever rebuilt. */
#include "model/train/layer_trainer.h"

typedef struct {
    const sfe_data *data;
    sfe_product *gram; /* W W' */
    sfe_matrix weights;
    float sparsity;
} network;

/* The response is the slope in z with W W' held still. The biases' slopes follow the products. */
SFE_VECTORISED static void respond(const void *user, const sfe_activations *z) {
    const network *net = user;
    const size_t stride = z->stride, features = z->features;
    float *hidden = z->scratch, *mixed = z->scratch + SFE_TILE_ROWS * stride;
    float *restrict bias_slopes = z->quick_sums + features * stride;
    for (size_t i = 0; i < z->count; i++) {
        for (size_t j = 0; j < features; j++)
            hidden[i * stride + j] = z->values[i * stride + j] +
                                     (float)sfe_row(net->weights, j)[net->weights.columns - 1];
        sfe_map(sfe_sigmoid, hidden + i * stride, features);
    }
    sfe_product_run(net->gram, &(sfe_batch){0, z->count, hidden, stride, mixed, stride});
    sfe_pass_add_products(net->data, z, hidden);
    for (size_t i = 0; i < z->count; i++) {
        const float *restrict h = hidden + i * stride, *restrict m = mixed + i * stride;
        float *restrict row = z->values + i * stride, cost = 0;
#pragma omp simd reduction(+ : cost)
        for (size_t j = 0; j < features; j++) {
            const float slope = (m[j] - row[j] + net->sparsity) * h[j] * (1 - h[j]);
            cost += h[j] * (m[j] / 2 - row[j] + net->sparsity);
            bias_slopes[j] += slope;
            row[j] = slope - h[j];
        }
        z->sums[0] += cost;
    }
}

static bool objective(const sfe_lesson *lesson, sfe_matrix weights, double *value, double *gradient,
                      sfe_error *error) {
    const size_t features = weights.rows, dimensions = weights.columns - 1;
    const size_t products = features * sfe_pass_stride(features);
    sfe_matrix filters = sfe_matrix_corner(weights, features, dimensions);
    sfe_matrix work = sfe_times_transposed(filters, filters);
    const network net = {&lesson->data, sfe_pass_product(&lesson->data, work, error), weights,
                         (float)lesson->recipe->sparsity};
    const sfe_pass pass = {respond, &net, .sum_count = 1, .quick_sum_count = products + features,
                           .scratch_tiles = 2};
    sfe_pass_result means = {0};
    bool ok = net.gram && sfe_pass_run(&pass, &lesson->data, filters, &means, error);
    sfe_matrix_replace(&work, sfe_pass_products(&means, features));
    sfe_matrix_replace(&work, sfe_times(work, filters));
    ok = ok && sfe_matrix_ok(work, error);
    for (size_t j = 0; ok && j < features; j++, gradient += weights.columns) {
        for (size_t k = 0; k < dimensions; k++)
            gradient[k] = sfe_row(means.correlation, j)[k] + sfe_row(work, j)[k];
        gradient[dimensions] = means.quick_sums[products + j];
        sfe_scale(gradient, 1 / (double)dimensions, weights.columns);
    }
    if (ok)
        *value =
            (means.sums[0] + sfe_trace(lesson->data.space->covariance) / 2) / (double)dimensions;
    sfe_pass_free(&means);
    sfe_product_close(net.gram);
    sfe_matrices_free(&filters, &work);
    return ok;
}

static bool store(const sfe_lesson *lesson, sfe_error *error) {
    const size_t features = lesson->weights.rows, dimensions = lesson->weights.columns - 1;
    sfe_matrix filters = sfe_matrix_corner(lesson->weights, features, dimensions);
    sfe_matrix biases = sfe_matrix_zeros(1, features);
    for (size_t j = 0; biases.values && j < features; j++)
        biases.values[j] = sfe_row(lesson->weights, j)[dimensions];
    const bool ok =
        sfe_matrix_ok(biases, error) &&
        sfe_lesson_store_layer(lesson, &sfe_layer_sigmoid, filters, error) &&
        sfe_lesson_store_tensor(lesson, "bias", SFE_VECTOR, features, biases.values, error);
    sfe_matrices_free(&filters, &biases);
    return ok;
}

const sfe_learner sfe_sparse_autoencoder = {
    .name = "sparse-autoencoder",
    .iterations = 50,
    .max_examples = 100000,
    .matrix_preparation = SFE_PREPARE_ZCA,
    .sparsity = 1,
    .has_biases = true,
    .objective = objective,
    .learn = sfe_lesson_minimise,
    .store = store,
};
