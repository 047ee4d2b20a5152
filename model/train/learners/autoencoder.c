/* A sparse autoencoder with tied weights and a linear decoder. With h = sigmoid(W y + b), it
 * minimises (|W'h - y|^2 / 2 + sparsity |h|_1) / dimensions. Since
 * |W'h - y|^2 = h'(W W')h - 2 h'z + |y|^2, no example is ever rebuilt. */
#include "model/train/layer_trainer.h"

typedef struct {
    const sfe_training_data *data;
    sfe_affine *gram; /* W W' */
    sfe_matrix weights;
    float sparsity;
} network;

/* The response is the slope in z with W W' held still. The biases' slopes follow the products. */
SFE_VECTORISED static void backward(const void *user, const sfe_activations *z) {
    const network *net = user;
    const size_t stride = z->stride, features = z->features;
    float *hidden = z->scratch, *mixed = z->scratch + SFE_TILE_ROWS * stride;
    float *restrict bias_slopes = z->float_sums + features * stride;
    for (size_t i = 0; i < z->count; i++) {
        for (size_t j = 0; j < features; j++)
            hidden[i * stride + j] = z->values[i * stride + j] +
                                     (float)sfe_row(net->weights, j)[net->weights.columns - 1];
        sfe_map(sfe_sigmoid, hidden + i * stride, features);
    }
    sfe_affine_run(net->gram, &(sfe_batch){0, z->count, hidden, stride, mixed, stride});
    sfe_add_gram(net->data, z, hidden);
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

static bool objective(const sfe_layer_trainer *trainer, sfe_matrix weights, double *value,
                      double *gradient, sfe_error *error) {
    const size_t features = weights.rows, dimensions = weights.columns - 1;
    const size_t products = features * sfe_activation_stride(features);
    sfe_matrix filters = sfe_matrix_corner(weights, features, dimensions);
    sfe_matrix work = sfe_matmul_nt(filters, filters);
    const network net = {&trainer->data, sfe_affine_of(&trainer->data, work, error), weights,
                         (float)trainer->recipe->sparsity};
    const sfe_forward_backward pass = {backward, &net, .sum_count = 1,
                                       .float_sum_count = products + features, .scratch_tiles = 2};
    sfe_means means = {0};
    bool ok = net.gram && sfe_forward_backward_run(&pass, &trainer->data, filters, &means, error);
    sfe_matrix_replace(&work, sfe_means_gram(&means, features));
    sfe_matrix_replace(&work, sfe_matmul(work, filters));
    ok = ok && sfe_matrix_ok(work, error);
    for (size_t j = 0; ok && j < features; j++, gradient += weights.columns) {
        for (size_t k = 0; k < dimensions; k++)
            gradient[k] = sfe_row(means.correlation, j)[k] + sfe_row(work, j)[k];
        gradient[dimensions] = means.float_sums[products + j];
        sfe_scale(gradient, 1 / (double)dimensions, weights.columns);
    }
    if (ok)
        *value = (means.sums[0] + sfe_trace(trainer->data.preprocess->covariance) / 2) /
                 (double)dimensions;
    sfe_means_free(&means);
    sfe_affine_close(net.gram);
    sfe_matrices_free(&filters, &work);
    return ok;
}

static bool store(const sfe_layer_trainer *trainer, sfe_error *error) {
    const size_t features = trainer->weights.rows, dimensions = trainer->weights.columns - 1;
    sfe_matrix filters = sfe_matrix_corner(trainer->weights, features, dimensions);
    sfe_matrix biases = sfe_matrix_zeros(1, features);
    for (size_t j = 0; biases.values && j < features; j++)
        biases.values[j] = sfe_row(trainer->weights, j)[dimensions];
    const bool ok =
        sfe_matrix_ok(biases, error) &&
        sfe_trainer_store_layer(trainer, &sfe_layer_sigmoid, filters, error) &&
        sfe_trainer_store_tensor(trainer, "bias", SFE_VECTOR, features, biases.values, error);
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
    .learn = sfe_lbfgs_learn,
    .store = store,
};
