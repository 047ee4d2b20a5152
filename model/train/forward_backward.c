#include "model/train/forward_backward.h"

#include "model/train/reduce.h"

#include <stdlib.h>

/* The float sums are laid out as: r s' (transposed), then r, then the learner's. */
typedef struct {
    const sfe_forward_backward *pass;
    const sfe_training_data *data;
    sfe_affine *forward;
    size_t features, stride;
} pass_job;

SFE_VECTORISED static void add_rows(float *restrict sums, const sfe_activations *z) {
    for (size_t i = 0; i < z->count; i++)
        for (size_t j = 0; j < z->features; j++)
            sums[j] += z->values[i * z->stride + j];
}

/* Adds x r' to `sums`, for each row x of `rows` and r of `tile`. */
static void add_outer(const sfe_training_data *data, const sfe_activations *z, const float *rows,
                      size_t width, size_t step, const float *tile, float *sums) {
    data->kernel->multiply(&(sfe_gemm_args){
        .rows = width,
        .depth = z->count,
        .columns = z->features,
        .left = rows,
        .left_row = 1,
        .left_step = step,
        .right = tile,
        .right_panel = SFE_PANEL,
        .right_step = z->stride,
        .start = sums,
        .start_row = z->stride,
        .out = sums,
        .out_row = z->stride,
    });
}

void sfe_add_gram(const sfe_training_data *data, const sfe_activations *z, const float *tile) {
    add_outer(data, z, tile, z->features, z->stride, tile, z->float_sums);
}

sfe_matrix sfe_means_gram(const sfe_means *result, size_t features) {
    const sfe_matrix padded = {
        .rows = features, .columns = sfe_activation_stride(features), .values = result->float_sums};
    return sfe_matrix_corner(padded, features, features);
}

static void visit(const void *user, const sfe_reduce_tile *step) {
    const pass_job *job = user;
    const sfe_examples *examples = job->data->examples;
    const size_t stride = job->stride;
    float *response_sums = step->float_sums + examples->width * stride;
    const sfe_activations z = {.values = step->scratch,
                               .count = step->count,
                               .features = job->features,
                               .stride = stride,
                               .sums = step->sums,
                               .float_sums = response_sums + stride,
                               .scratch = (float *)step->scratch + SFE_TILE_ROWS * stride};
    sfe_affine_run(job->forward, &(sfe_batch){.count = step->count,
                                              .in = step->first,
                                              .in_stride = examples->step,
                                              .out = z.values,
                                              .out_stride = stride});
    job->pass->backward(job->pass->user, &z);
    add_rows(response_sums, &z);
    if (!job->pass->sums_only)
        add_outer(job->data, &z, step->first, examples->width, examples->step, z.values,
                  step->float_sums);
}

/* Computes weights (x - centre), where a NULL centre is zero. */
static sfe_affine *centred_affine(const sfe_training_data *data, sfe_matrix weights,
                                  const double *centre, sfe_error *error) {
    if (!sfe_matrix_ok(weights, error))
        return NULL;
    sfe_affine *affine = sfe_affine_open(data->kernel, weights.columns, weights.rows, error);
    if (!affine)
        return NULL;
    for (size_t j = 0; j < weights.rows; j++)
        sfe_affine_set(affine, j, sfe_row(weights, j), 1,
                       centre ? -sfe_dot(sfe_row(weights, j), centre, weights.columns) : 0);
    return affine;
}

sfe_affine *sfe_affine_of(const sfe_training_data *data, sfe_matrix weights, sfe_error *error) {
    return centred_affine(data, weights, NULL, error);
}

static sfe_affine *fold(const sfe_training_data *data, sfe_matrix weights, sfe_error *error) {
    sfe_matrix folded = sfe_matmul(weights, data->preprocess->basis);
    sfe_affine *affine = centred_affine(data, folded, data->preprocess->mean.values, error);
    sfe_matrix_free(&folded);
    return affine;
}

static sfe_matrix unfold(const pass_job *job, const double *products, const double *response) {
    const sfe_preprocess *preprocess = job->data->preprocess;
    sfe_matrix result = sfe_matrix_zeros(job->features, preprocess->mean.columns);
    for (size_t j = 0; result.values && j < result.rows; j++)
        for (size_t k = 0; k < result.columns; k++)
            sfe_row(result, j)[k] =
                products[k * job->stride + j] - response[j] * preprocess->mean.values[k];
    sfe_matrix_replace(&result, sfe_matmul_nt(result, preprocess->basis));
    return result;
}

bool sfe_forward_backward_run(const sfe_forward_backward *pass, const sfe_training_data *data,
                              sfe_matrix weights, sfe_means *result, sfe_error *error) {
    const size_t stride = sfe_activation_stride(weights.rows);
    const size_t products = data->examples->width * stride;
    *result = (sfe_means){0};
    const pass_job job = {.pass = pass,
                          .data = data,
                          .forward = fold(data, weights, error),
                          .features = weights.rows,
                          .stride = stride};
    if (!job.forward)
        return false;
    const sfe_reduction reduction = {
        .sum_count = pass->sum_count,
        .float_sum_count = products + stride + pass->float_sum_count,
        .scratch_bytes = (1 + pass->scratch_tiles) * SFE_TILE_ROWS * stride * sizeof(float),
        .visit = visit,
        .user = &job,
    };
    double *means = sfe_reduce(&reduction, data->examples, data->parallel, error);
    sfe_affine_close(job.forward);
    *result = (sfe_means){.storage = means, .sums = means};
    if (!means)
        return false;
    sfe_scale(means, 1 / data->preprocess->count, reduction.sum_count + reduction.float_sum_count);
    result->response = means + pass->sum_count + products;
    result->float_sums = result->response + stride;
    if (pass->sums_only)
        return true;
    result->correlation = unfold(&job, means + pass->sum_count, result->response);
    return sfe_matrix_ok(result->correlation, error);
}

void sfe_means_free(sfe_means *result) {
    sfe_matrix_free(&result->correlation);
    free(result->storage);
    result->storage = NULL;
}
