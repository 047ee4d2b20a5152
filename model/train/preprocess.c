#include "model/train/preprocess.h"

#include "dsp/deltas.h"
#include "model/train/blas.h"
#include "model/train/reduce.h"

#include <assert.h>
#include <cblas.h>
#include <math.h>

const char *const sfe_preparation_names[] = {"none", "standardise", "taper", "pca", "zca", NULL};

static void add_values(const void *user, const sfe_reduce_tile *tile) {
    const sfe_examples *examples = user;
    for (size_t i = 0; i < tile->count; i++)
        for (size_t k = 0; k < examples->width; k++)
            tile->sums[k] += tile->first[i * examples->step + k];
    tile->sums[examples->width] += (double)tile->count;
}

typedef struct {
    const sfe_examples *examples;
    const double *mean;
} centring;

static void add_products(const void *user, const sfe_reduce_tile *tile) {
    const centring *job = user;
    const size_t width = job->examples->width;
    double *centred = tile->scratch;
    for (size_t i = 0; i < tile->count; i++)
        for (size_t k = 0; k < width; k++)
            centred[i * width + k] = tile->first[i * job->examples->step + k] - job->mean[k];
    sfe_blas_enter();
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)width, (int)tile->count, 1, centred,
                (int)width, 1, tile->sums, (int)width);
    sfe_blas_leave();
}

/* Sets the count and the mean, and returns the covariance of the examples as they are held. */
static sfe_matrix measure(sfe_preprocess *preprocess, sfe_arena *arena, sfe_arena *scratch,
                          const sfe_examples *examples, const sfe_parallel_context *parallel,
                          sfe_error *error) {
    const size_t width = examples->width;
    const sfe_reduction values = {.sum_count = width + 1, .visit = add_values, .user = examples};
    preprocess->mean =
        (sfe_matrix){.rows = 1,
                     .columns = width,
                     .values = sfe_reduce(arena, &values, examples, parallel, error)};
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
                             .values = sfe_reduce(scratch, &products, examples, parallel, error)};
    for (size_t i = 0; covariance.values && i < width; i++)
        for (size_t j = i; j < width; j++) {
            sfe_row(covariance, i)[j] /= preprocess->count;
            sfe_row(covariance, j)[i] = sfe_row(covariance, i)[j];
        }
    return covariance;
}

/* The matrix that makes a window from its run of statics. */
static sfe_matrix windowing_of(sfe_arena *arena, const sfe_frontend *frontend) {
    const size_t window = sfe_frontend_window(frontend);
    double *impulse = sfe_arena_allocate(arena, window, sizeof *impulse);
    const sfe_matrix windowing = sfe_matrix_zeros(arena, window, sfe_frontend_span(frontend));
    for (size_t i = 0; windowing.values && i < window; i++) {
        impulse[i] = 1;
        sfe_deltas_fold(frontend, impulse, sfe_row(windowing, i));
        impulse[i] = 0;
    }
    return windowing;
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
static sfe_matrix weighting(sfe_arena *arena, sfe_matrix covariance, const sfe_frontend *frontend,
                            sfe_preparation preparation) {
    assert(frontend || preparation != SFE_PREPARE_TAPER);
    const sfe_matrix weights = sfe_matrix_identity(arena, covariance.rows);
    if (!weights.values)
        return weights;
    const double min_variance = 1e-12 * largest_variance(covariance);
    double total = 0;
    for (size_t i = 0; i < weights.rows; i++) {
        const double variance = sfe_row(covariance, i)[i];
        const double shape = preparation == SFE_PREPARE_TAPER ? sfe_taper(frontend, i) : 1;
        double *weight = &sfe_row(weights, i)[i];
        if (preparation != SFE_PREPARE_NONE)
            *weight = variance > min_variance ? shape / sqrt(variance) : 0;
        total += *weight * *weight * variance;
    }
    for (size_t i = 0; i < weights.rows; i++)
        sfe_row(weights, i)[i] *= sqrt((double)weights.rows / total);
    return weights;
}

/* Whitens what `first` makes of the input, within its rank, and returns both steps as one. */
static sfe_matrix whitening(sfe_arena *arena, sfe_arena *scratch, sfe_matrix first,
                            sfe_matrix covariance, bool rotate_back) {
    const sfe_eigen eigen = sfe_eigen_of(scratch, sfe_congruence(scratch, first, covariance));
    sfe_matrix axes = eigen.vectors;
    axes.rows = eigen.rank;
    const sfe_matrix result = sfe_matmul(rotate_back ? scratch : arena, axes, first);
    for (size_t i = 0; result.values && i < result.rows; i++)
        sfe_scale(sfe_row(result, i), 1 / sqrt(eigen.values[i]), result.columns);
    return rotate_back ? sfe_matmul_tn(arena, axes, result) : result;
}

bool sfe_preprocess_fit(sfe_preprocess *preprocess, sfe_arena *arena, sfe_arena *scratch,
                        const sfe_examples *examples, const sfe_frontend *frontend,
                        sfe_preparation preparation, const sfe_parallel_context *parallel,
                        sfe_error *error) {
    const sfe_matrix held = measure(preprocess, arena, scratch, examples, parallel, error);
    if (!held.values)
        return false;
    const sfe_matrix mean = preprocess->mean;
    const bool varies = largest_variance(held) > 1e-14 * sfe_row_dot(mean, mean, 0) + 1e-16;
    if (!varies)
        return sfe_fail(error, SFE_E_DATA,
                        "nothing to learn from: every example is the same, as in silence");
    const sfe_matrix windowing = frontend ? windowing_of(scratch, frontend) : (sfe_matrix){0};
    const sfe_matrix covariance = frontend ? sfe_congruence(scratch, windowing, held) : held;
    if (!sfe_arena_check(scratch, error))
        return false;
    const bool whitens = preparation == SFE_PREPARE_PCA || preparation == SFE_PREPARE_ZCA;
    sfe_matrix prepare = weighting(whitens ? scratch : arena, covariance, frontend, preparation);
    if (whitens)
        prepare = whitening(arena, scratch, prepare, covariance, preparation == SFE_PREPARE_ZCA);
    if (!sfe_arena_check(scratch, error))
        return false;
    preprocess->prepare = prepare;
    preprocess->input_mean = frontend ? sfe_matmul_nt(arena, mean, windowing) : mean;
    preprocess->basis = frontend ? sfe_matmul(arena, prepare, windowing) : prepare;
    preprocess->covariance = sfe_congruence(arena, preprocess->basis, held);
    return sfe_arena_check(arena, error);
}
