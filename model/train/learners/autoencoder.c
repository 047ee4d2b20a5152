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
    const sfe_training_data *data;
    sfe_affine *gram; /* W W' */
    sfe_matrix weights;
    float sparsity;
} network;

/* r is the gradient in z with W W' fixed. The biases' gradient follows the sums of h h'. */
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
    sfe_affine_run(net->gram, &(sfe_batch){.count = z->count,
                                           .in = hidden,
                                           .in_stride = stride,
                                           .out = mixed,
                                           .out_stride = stride});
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

/* `decoder_slope` is the mean of h h', times the filters. */
static void gather_gradient(const sfe_means *means, sfe_matrix decoder_slope, double *gradient) {
    const size_t features = decoder_slope.rows, dimensions = decoder_slope.columns;
    const double *bias_slopes = means->float_sums + features * sfe_activation_stride(features);
    for (size_t j = 0; j < features; j++, gradient += dimensions + 1) {
        for (size_t k = 0; k < dimensions; k++)
            gradient[k] = sfe_row(means->correlation, j)[k] + sfe_row(decoder_slope, j)[k];
        gradient[dimensions] = bias_slopes[j];
        sfe_scale(gradient, 1 / (double)dimensions, dimensions + 1);
    }
}

static bool objective(const sfe_layer_trainer *trainer, sfe_matrix weights, double *value,
                      double *gradient, sfe_error *error) {
    const settings *own = sfe_trainer_settings(trainer);
    const size_t features = weights.rows, dimensions = weights.columns - 1;
    sfe_matrix filters = sfe_matrix_corner(weights, features, dimensions);
    sfe_matrix work = sfe_matmul_nt(filters, filters);
    const network net = {.data = &trainer->data,
                         .gram = sfe_affine_of(&trainer->data, work, error),
                         .weights = weights,
                         .sparsity = (float)own->sparsity};
    const sfe_forward_backward pass = {.backward = backward,
                                       .user = &net,
                                       .sum_count = 1,
                                       .float_sum_count =
                                           features * (sfe_activation_stride(features) + 1),
                                       .scratch_tiles = 2};
    sfe_means means = {0};
    bool ok = false;
    if (!net.gram)
        goto done;
    if (!sfe_forward_backward_run(&pass, &trainer->data, filters, &means, error))
        goto done;
    sfe_matrix_replace(&work, sfe_means_gram(&means, features));
    sfe_matrix_replace(&work, sfe_matmul(work, filters));
    if (!sfe_matrix_ok(work, error))
        goto done;
    gather_gradient(&means, work, gradient);
    *value =
        (means.sums[0] + sfe_trace(trainer->data.preprocess->covariance) / 2) / (double)dimensions;
    ok = true;
done:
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
    bool ok = false;
    if (!sfe_matrix_ok(biases, error))
        goto done;
    if (!sfe_trainer_store_layer(trainer, &sfe_layer_sigmoid, filters, error))
        goto done;
    ok = sfe_trainer_store_tensor(trainer, "bias", SFE_VECTOR, features, biases.values, error);
done:
    sfe_matrices_free(&filters, &biases);
    return ok;
}

const sfe_learner sfe_learner_sparse_autoencoder = {
    .name = "sparse-autoencoder",
    .speech_defaults = "iterations=50",
    .defaults = "max_examples=100000",
    .matrix_defaults = "prepare=zca",
    .settings = settings_table,
    .has_biases = true,
    .objective = objective,
    .learn = sfe_lbfgs_learn,
    .store = store,
};
