/* A sparse autoencoder with tied weights and a linear decoder. With h = sigmoid(W y + b), it
 * minimises (|W'h - y|^2 / 2 + sparsity |h|_1) / dimensions. Since
 * |W'h - y|^2 = h'(W W')h - 2 h'z + |y|^2, no example is ever rebuilt. */
#include "model/train/layer_trainer.h"

typedef struct {
    double sparsity;
} settings;

static const sfe_setting settings_table[] = {
    {"sparsity", "X", "the weight of the L1 penalty", "1", SFE_REAL(settings, sparsity, 1000000)},
    {0},
};

typedef struct {
    const double *biases;
    float sparsity;
} network;

/* The weights are the filters, and then a column of biases. */
static double *biases_of(sfe_arena *scratch, sfe_matrix weights) {
    double *biases = sfe_arena_allocate(scratch, weights.rows, sizeof *biases);
    for (size_t j = 0; biases && j < weights.rows; j++)
        biases[j] = sfe_row(weights, j)[weights.columns - 1];
    return biases;
}

/* Turns z into its gradient with W W' fixed, and sums the gradient in the biases. */
SFE_VECTORISED static void backward(const void *user, const sfe_activations *z) {
    const network *net = user;
    const size_t stride = z->stride, features = z->features;
    float *hidden = z->scratch, *mixed = z->scratch + SFE_TILE_ROWS * stride;
    float *restrict bias_gradients = z->float_sums;
    for (size_t i = 0; i < z->count; i++) {
        for (size_t j = 0; j < features; j++)
            hidden[i * stride + j] = z->values[i * stride + j] + (float)net->biases[j];
        sfe_map(sfe_sigmoid, hidden + i * stride, features);
    }
    const sfe_batch batch = sfe_tile_batch(z, hidden, mixed);
    sfe_affine_run(z->gram, &batch);
    sfe_add_codes(z, hidden);
    for (size_t i = 0; i < z->count; i++) {
        const float *restrict h = hidden + i * stride, *restrict m = mixed + i * stride;
        float *restrict row = z->values + i * stride, cost = 0;
#pragma omp simd reduction(+ : cost)
        for (size_t j = 0; j < features; j++) {
            const float gradient = (m[j] - row[j] + net->sparsity) * h[j] * (1 - h[j]);
            cost += h[j] * (m[j] / 2 - row[j] + net->sparsity);
            bias_gradients[j] += gradient;
            row[j] = gradient - h[j];
        }
        z->sums[0] += cost;
    }
}

static bool objective(const sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_matrix weights,
                      double *value, double *gradient, sfe_error *error) {
    const settings *own = sfe_trainer_settings(trainer);
    const size_t features = weights.rows, dimensions = weights.columns - 1;
    const sfe_matrix filters = sfe_matrix_corner(scratch, weights, features, dimensions);
    const network net = {.biases = biases_of(scratch, weights), .sparsity = (float)own->sparsity};
    const sfe_forward_backward pass = {.backward = backward,
                                       .user = &net,
                                       .sum_count = 1,
                                       .float_sum_count = features,
                                       .scratch_tiles = 2,
                                       .gram = sfe_matmul_nt(scratch, filters, filters)};
    sfe_means means;
    if (!sfe_forward_backward_run(&pass, scratch, &trainer->data, filters, &means, error))
        return false;
    const sfe_matrix from_decoder = sfe_matmul(scratch, means.codes, filters);
    if (!sfe_arena_check(scratch, error))
        return false;
    for (size_t j = 0; j < features; j++) {
        double *row = gradient + j * weights.columns;
        for (size_t k = 0; k < dimensions; k++)
            row[k] = sfe_row(means.correlation, j)[k] + sfe_row(from_decoder, j)[k];
        row[dimensions] = means.float_sums[j];
    }
    sfe_scale(gradient, 1 / (double)dimensions, sfe_matrix_size(weights));
    *value =
        (means.sums[0] + sfe_trace(trainer->data.preprocess->covariance) / 2) / (double)dimensions;
    return true;
}

static bool store(const sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    const sfe_matrix weights = trainer->weights;
    const sfe_matrix filters =
        sfe_matrix_corner(scratch, weights, weights.rows, weights.columns - 1);
    const double *biases = biases_of(scratch, weights);
    sfe_trainer_store_tensor(trainer, "bias", SFE_VECTOR, weights.rows, biases);
    return sfe_trainer_store_layer(trainer, scratch, &sfe_layer_sigmoid, filters, error);
}

const sfe_learner sfe_learner_sparse_autoencoder = {
    .name = "sparse-autoencoder",
    .speech_defaults = {"iterations=50"},
    .defaults = {"max_examples=100000"},
    .matrix_defaults = {"prepare=zca"},
    .settings = settings_table,
    .has_biases = true,
    .objective = objective,
    .learn = sfe_lbfgs_learn,
    .store = store,
};
