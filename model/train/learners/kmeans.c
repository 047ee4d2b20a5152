/* Lloyd's k-means. The weights are the centroids, and the objective is the mean squared distance to
 * the nearest, for each dimension. */
#include "model/train/layer_trainer.h"

/* The nearest centroid c has the largest c y - |c|^2 / 2. Its r is 1, and the others' 0. */
static void backward(const void *user, const sfe_activations *z) {
    const double *half_squares = user;
    for (size_t i = 0; i < z->count; i++) {
        float *row = z->values + i * z->stride;
        size_t nearest = 0;
        double best = row[0] - half_squares[0];
        for (size_t j = 1; j < z->features; j++) {
            if (row[j] - half_squares[j] > best) {
                best = row[j] - half_squares[j];
                nearest = j;
            }
        }
        z->sums[0] += best;
        memset(row, 0, z->features * sizeof *row);
        row[nearest] = 1;
    }
}

/* A centroid that has no examples moves next to the one that has most, to share them. */
static void move_centroids(sfe_matrix centroids, sfe_matrix sums, double *shares) {
    for (size_t j = 0; j < centroids.rows; j++)
        for (size_t k = 0; shares[j] > 0 && k < centroids.columns; k++)
            sfe_row(centroids, j)[k] = sfe_row(sums, j)[k] / shares[j];
    for (size_t j = 0; j < centroids.rows; j++) {
        if (shares[j] > 0)
            continue;
        size_t fullest = 0;
        for (size_t other = 0; other < centroids.rows; other++)
            fullest = shares[other] > shares[fullest] ? other : fullest;
        sfe_scale(sfe_row(centroids, j), 0.01, centroids.columns);
        sfe_add_scaled(sfe_row(centroids, j), 0.99, sfe_row(centroids, fullest), centroids.columns);
        shares[fullest] /= 2;
        shares[j] = shares[fullest];
    }
}

static bool iterate(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    const sfe_matrix centroids = trainer->weights;
    double *half_squares = sfe_arena_allocate(scratch, centroids.rows, sizeof *half_squares);
    for (size_t j = 0; half_squares && j < centroids.rows; j++)
        half_squares[j] = sfe_row_dot(centroids, centroids, j) / 2;
    const sfe_forward_backward pass = {.backward = backward, .user = half_squares, .sum_count = 1};
    sfe_means means;
    if (!sfe_forward_backward_run(&pass, scratch, &trainer->data, centroids, &means, error))
        return false;
    move_centroids(centroids, means.correlation, means.response);
    const double distance = sfe_trace(trainer->data.preprocess->covariance) - 2 * means.sums[0];
    return sfe_trainer_record(trainer, distance / (double)centroids.columns, error);
}

static bool store(const sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    const sfe_matrix centroids = trainer->weights;
    const sfe_matrix identity = sfe_matrix_identity(scratch, centroids.columns);
    sfe_trainer_store_tensor(trainer, "centroids", centroids.rows, centroids.columns,
                             centroids.values);
    return sfe_trainer_store_layer(trainer, scratch, &sfe_layer_triangle, identity, error);
}

const sfe_learner sfe_learner_kmeans = {
    .name = "kmeans",
    .speech_defaults = {"iterations=30"},
    .defaults = {"max_examples=100000"},
    .iterate = iterate,
    .learn = sfe_trainer_iterate,
    .store = store,
};
