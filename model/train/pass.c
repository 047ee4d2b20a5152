#include "model/train/pass.h"

#include "dsp/simd.h"
#include "model/product.h"
#include "model/train/sweep.h"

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
    if (job->pass->sums_only)
        return;
    job->data->kernel->multiply(&(sfe_multiplication){
        .rows = examples->width,
        .depth = step->count,
        .columns = job->features,
        .left = step->first,
        .left_row = 1,
        .left_step = examples->step,
        .right = z.values,
        .right_panel = SFE_PANEL,
        .right_step = stride,
        .start = step->quick_sums,
        .start_row = stride,
        .out = step->quick_sums,
        .out_row = stride,
    });
}

static sfe_product *fold(const sfe_data *data, sfe_matrix weights, sfe_error *error) {
    sfe_matrix folded = sfe_times(weights, data->space->basis);
    sfe_product *product = sfe_matrix_ok(folded, error)
                               ? sfe_product_open(data->kernel, folded.columns, folded.rows, error)
                               : NULL;
    for (size_t j = 0; product && j < folded.rows; j++)
        sfe_product_set(product, j, sfe_row(folded, j), 1,
                        -sfe_dot(sfe_row(folded, j), data->space->mean.values, folded.columns));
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
    /* An odd number of panels, so that the rows do not all meet in one set of the cache. */
    const size_t stride = sfe_round_up(weights.rows, SFE_PANEL) | SFE_PANEL;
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
