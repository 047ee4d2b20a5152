#include "model/train/preprocess.h"

#include "dsp/deltas.h"
#include "model/encoder/kernel/blas.h"
#include "model/train/reduce.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const sfe_preparation_names[] = {"none", "standardise", "taper", "pca", "zca", NULL};

static void add_values(const void *user, const sfe_reduce_tile *step) {
    const sfe_examples *examples = user;
    for (size_t i = 0; i < step->count; i++)
        for (size_t k = 0; k < examples->width; k++)
            step->sums[k] += step->first[i * examples->step + k];
    step->sums[examples->width] += (double)step->count;
}

typedef struct {
    const sfe_examples *examples;
    const double *mean;
} centring;

static void add_products(const void *user, const sfe_reduce_tile *step) {
    const centring *job = user;
    const size_t width = job->examples->width;
    double *centred = step->scratch;
    for (size_t i = 0; i < step->count; i++)
        for (size_t k = 0; k < width; k++)
            centred[i * width + k] = step->first[i * job->examples->step + k] - job->mean[k];
    sfe_blas_enter();
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)width, (int)step->count, 1, centred,
                (int)width, 1, step->sums, (int)width);
    sfe_blas_leave();
}

/* Sets the count and the mean, and returns the covariance of the examples as they are held. */
static sfe_matrix measure(sfe_preprocess *preprocess, const sfe_examples *examples,
                          const sfe_parallel_context *parallel, sfe_error *error) {
    const size_t width = examples->width;
    const sfe_reduction values = {.sum_count = width + 1, .visit = add_values, .user = examples};
    preprocess->mean = (sfe_matrix){
        .rows = 1, .columns = width, .values = sfe_reduce(&values, examples, parallel, error)};
    if (!preprocess->mean.values)
        return (sfe_matrix){0};
    preprocess->count = preprocess->mean.values[width];
    sfe_scale(preprocess->mean.values, 1 / preprocess->count, width);

    const sfe_reduction products = {
        .sum_count = width * width,
        .scratch_bytes = SFE_TILE_ROWS * width * sizeof(double),
        .visit = add_products,
        .user = &(centring){.examples = examples, .mean = preprocess->mean.values}};
    sfe_matrix covariance = {.rows = width,
                             .columns = width,
                             .values = sfe_reduce(&products, examples, parallel, error)};
    for (size_t i = 0; covariance.values && i < width; i++)
        for (size_t j = i; j < width; j++)
            sfe_row(covariance, j)[i] = sfe_row(covariance, i)[j] /= preprocess->count;
    return covariance;
}

/* The matrix that makes a window from its run of statics. */
static sfe_matrix windowing(const sfe_frontend *frontend) {
    sfe_matrix picks = sfe_matrix_identity(sfe_frontend_window(frontend));
    sfe_matrix map = sfe_matrix_zeros(picks.rows, sfe_frontend_span(frontend));
    if (!picks.values)
        sfe_matrix_free(&map);
    for (size_t i = 0; map.values && i < map.rows; i++)
        sfe_deltas_fold(frontend, sfe_row(picks, i), sfe_row(map, i));
    sfe_matrix_free(&picks);
    return map;
}

double sfe_taper(const sfe_frontend *frontend, size_t input) {
    static const double by_order[] = {1, 0.8, 0.6};
    const size_t k = input % frontend->cepstra, order = input / frontend->cepstra % 3;
    const size_t frame = input / frontend->cepstra / 3;
    const double offset = (double)frame - (double)frontend->context;
    return exp(-offset * offset / 18) / (1 + (double)k / 3) * by_order[order];
}

static double largest_variance(sfe_matrix covariance) {
    double largest = 0;
    for (size_t i = 0; i < covariance.rows; i++)
        largest = fmax(largest, sfe_row(covariance, i)[i]);
    return largest;
}

/* A diagonal matrix that leaves a mean variance of 1, so that penalties suit data of any scale.
 * Except with no preparation, an input that never varies gets no weight. */
static sfe_matrix weighting(sfe_matrix covariance, const sfe_frontend *frontend,
                            sfe_preparation preparation) {
    const double min_variance = 1e-12 * largest_variance(covariance);
    sfe_matrix weights = sfe_matrix_identity(covariance.rows);
    double total = 0;
    for (size_t i = 0; weights.values && i < weights.rows; i++) {
        const double variance = sfe_row(covariance, i)[i];
        const double shape = preparation == SFE_PREPARE_TAPER ? sfe_taper(frontend, i) : 1;
        double *weight = &sfe_row(weights, i)[i];
        if (preparation != SFE_PREPARE_NONE)
            *weight = variance > min_variance ? shape / sqrt(variance) : 0;
        total += *weight * *weight * variance;
    }
    if (weights.values)
        sfe_scale(weights.values, sqrt((double)weights.rows / total), sfe_matrix_size(weights));
    return weights;
}

/* Whitens what `first` makes of the input, within its rank, and returns both steps as one. */
static sfe_matrix whitening(sfe_matrix first, sfe_matrix covariance, bool rotate_back) {
    sfe_matrix correlation = sfe_congruence(first, covariance), variances;
    sfe_matrix axes = sfe_eigen(correlation, &variances);
    axes.rows = sfe_rank(variances);
    sfe_matrix result = sfe_matmul(axes, first);
    for (size_t i = 0; result.values && i < result.rows; i++)
        sfe_scale(sfe_row(result, i), 1 / sqrt(variances.values[i]), result.columns);
    if (rotate_back)
        sfe_matrix_replace(&result, sfe_matmul_tn(axes, result));
    sfe_matrices_free(&correlation, &variances, &axes);
    return result;
}

static bool prepare(sfe_preprocess *preprocess, sfe_matrix held, const sfe_frontend *frontend,
                    sfe_preparation preparation, sfe_error *error) {
    sfe_matrix map = frontend ? windowing(frontend) : (sfe_matrix){0};
    sfe_matrix covariance = frontend ? sfe_congruence(map, held) : sfe_matrix_copy(held);
    if (covariance.values)
        preprocess->prepare = weighting(covariance, frontend, preparation);
    if (preparation == SFE_PREPARE_PCA || preparation == SFE_PREPARE_ZCA)
        sfe_matrix_replace(&preprocess->prepare, whitening(preprocess->prepare, covariance,
                                                           preparation == SFE_PREPARE_ZCA));
    preprocess->dimensions = preprocess->prepare.rows;
    preprocess->input_mean =
        frontend ? sfe_matmul_nt(preprocess->mean, map) : sfe_matrix_copy(preprocess->mean);
    preprocess->basis =
        frontend ? sfe_matmul(preprocess->prepare, map) : sfe_matrix_copy(preprocess->prepare);
    preprocess->covariance = sfe_congruence(preprocess->basis, held);
    sfe_matrices_free(&map, &covariance);
    return sfe_matrices_ok(error, &preprocess->input_mean, &preprocess->covariance);
}

bool sfe_preprocess_fit(sfe_preprocess *preprocess, const sfe_examples *examples,
                        const sfe_frontend *frontend, sfe_preparation preparation,
                        const sfe_parallel_context *parallel, sfe_error *error) {
    if (preparation == SFE_PREPARE_TAPER && !frontend)
        return sfe_fail(error, SFE_E_OPTION, "the taper is only for windows of audio");
    sfe_matrix held = measure(preprocess, examples, parallel, error);
    if (!held.values)
        return false;
    const double size = sfe_dot(preprocess->mean.values, preprocess->mean.values, examples->width);
    const bool ok =
        largest_variance(held) > 1e-14 * size + 1e-16
            ? prepare(preprocess, held, frontend, preparation, error)
            : sfe_fail(error, SFE_E_DATA,
                       "nothing to learn from: every example is the same, as in silence");
    sfe_matrix_free(&held);
    return ok;
}

void sfe_preprocess_free(sfe_preprocess *preprocess) {
    sfe_matrices_free(&preprocess->mean, &preprocess->input_mean, &preprocess->prepare,
                      &preprocess->basis, &preprocess->covariance);
}
