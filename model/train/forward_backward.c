#include "model/train/forward_backward.h"

#include "model/train/reduce.h"

#include <stdlib.h>

/* The quick sums are laid out as: r s' (transposed), then r, then the learner's. */
typedef struct {
    const sfe_pass *pass;
    const sfe_data *data;
    sfe_product *forward;
    size_t features, stride;
} passing;

SFE_VECTORISED static void add_rows(float *restrict sums, const sfe_activations *z) {
    for (size_t i = 0; i < z->count; i++)
        for (size_t j = 0; j < z->features; j++)
            sums[j] += z->values[i * z->stride + j];
}

/* Adds x r' to `sums`, for each row x of `rows` and r of `tile`. */
static void add_outer(const sfe_data *data, const sfe_activations *z, const float *rows,
                      size_t width, size_t step, const float *tile, float *sums) {
    data->kernel->multiply(&(sfe_multiplication){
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

void sfe_pass_add_products(const sfe_data *data, const sfe_activations *z, const float *tile) {
    add_outer(data, z, tile, z->features, z->stride, tile, z->quick_sums);
}

sfe_matrix sfe_pass_products(const sfe_pass_result *result, size_t features) {
    const sfe_matrix padded = {features, sfe_pass_stride(features), result->quick_sums};
    return sfe_matrix_corner(padded, features, features);
}

static void visit(const void *user, const sfe_sweep_step *step) {
    const passing *job = user;
    const sfe_examples *examples = job->data->examples;
    const size_t stride = job->stride;
    float *response_sums = step->quick_sums + examples->width * stride;
    const sfe_activations z = {.values = step->scratch,
                               .count = step->count,
                               .features = job->features,
                               .stride = stride,
                               .sums = step->sums,
                               .quick_sums = response_sums + stride,
                               .scratch = (float *)step->scratch + SFE_TILE_ROWS * stride};
    sfe_product_run(job->forward,
                    &(sfe_batch){0, step->count, step->first, examples->step, z.values, stride});
    job->pass->respond(job->pass->user, &z);
    add_rows(response_sums, &z);
    if (!job->pass->sums_only)
        add_outer(job->data, &z, step->first, examples->width, examples->step, z.values,
                  step->quick_sums);
}

/* Computes weights (x - centre), where a NULL centre is zero. */
static sfe_product *centred_product(const sfe_data *data, sfe_matrix weights, const double *centre,
                                    sfe_error *error) {
    sfe_product *product =
        sfe_matrix_ok(weights, error)
            ? sfe_product_open(data->kernel, weights.columns, weights.rows, error)
            : NULL;
    for (size_t j = 0; product && j < weights.rows; j++)
        sfe_product_set(product, j, sfe_row(weights, j), 1,
                        centre ? -sfe_dot(sfe_row(weights, j), centre, weights.columns) : 0);
    return product;
}

sfe_product *sfe_pass_product(const sfe_data *data, sfe_matrix weights, sfe_error *error) {
    return centred_product(data, weights, NULL, error);
}

static sfe_product *fold(const sfe_data *data, sfe_matrix weights, sfe_error *error) {
    sfe_matrix folded = sfe_times(weights, data->space->basis);
    sfe_product *product = centred_product(data, folded, data->space->mean.values, error);
    sfe_matrix_free(&folded);
    return product;
}

static sfe_matrix unfold(const passing *job, const double *products, const double *response) {
    const sfe_space *space = job->data->space;
    sfe_matrix result = sfe_matrix_zeros(job->features, space->mean.columns);
    for (size_t j = 0; result.values && j < result.rows; j++)
        for (size_t k = 0; k < result.columns; k++)
            sfe_row(result, j)[k] =
                products[k * job->stride + j] - response[j] * space->mean.values[k];
    sfe_matrix_replace(&result, sfe_times_transposed(result, space->basis));
    return result;
}

bool sfe_pass_run(const sfe_pass *pass, const sfe_data *data, sfe_matrix weights,
                  sfe_pass_result *result, sfe_error *error) {
    const size_t stride = sfe_pass_stride(weights.rows);
    const size_t products = data->examples->width * stride;
    const passing job = {pass, data, fold(data, weights, error), weights.rows, stride};
    const sfe_sweep sweep = {
        .sum_count = pass->sum_count,
        .quick_sum_count = products + stride + pass->quick_sum_count,
        .scratch_bytes = (1 + pass->scratch_tiles) * SFE_TILE_ROWS * stride * sizeof(float),
        .visit = visit,
        .user = &job,
    };
    double *means = job.forward ? sfe_sweep_run(&sweep, data->examples, data->crew, error) : NULL;
    sfe_product_close(job.forward);
    *result = (sfe_pass_result){.storage = means, .sums = means};
    if (!means)
        return false;
    sfe_scale(means, 1 / data->space->count, sweep.sum_count + sweep.quick_sum_count);
    result->response = means + pass->sum_count + products;
    result->quick_sums = result->response + stride;
    if (pass->sums_only)
        return true;
    result->correlation = unfold(&job, means + pass->sum_count, result->response);
    return sfe_matrix_ok(result->correlation, error);
}

void sfe_pass_free(sfe_pass_result *result) {
    sfe_matrix_free(&result->correlation);
    free(result->storage);
    result->storage = NULL;
}
