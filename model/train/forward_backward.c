#include "model/train/forward_backward.h"

#include "model/train/reduce.h"

#include <stdlib.h>

/* The float sums are laid out as: r s' (transposed), then r, then h h', then the learner's. */
typedef struct {
    const sfe_forward_backward *pass;
    const sfe_training_data *data;
    sfe_affine *forward, *gram;
    size_t features, stride;
    size_t response_at, codes_at, own_at; /* where those parts of the float sums start */
} pass_job;

SFE_VECTORISED static void add_rows(float *restrict sums, const sfe_activations *z) {
    for (size_t i = 0; i < z->count; i++)
        for (size_t j = 0; j < z->features; j++)
            sums[j] += z->values[i * z->stride + j];
}

/* Adds x r' to `sums`, for each row x of `rows` and r of `tile`. */
static void add_outer(const sfe_activations *z, const float *rows, size_t width, size_t step,
                      const float *tile, float *sums) {
    z->kernel->multiply(&(sfe_gemm_args){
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

void sfe_add_codes(const sfe_activations *z, const float *codes) {
    add_outer(z, codes, z->features, z->stride, codes, z->code_sums);
}

static void visit(const void *user, const sfe_reduce_tile *tile) {
    const pass_job *job = user;
    const sfe_examples *examples = job->data->examples;
    const sfe_activations z = {.values = tile->scratch,
                               .count = tile->count,
                               .features = job->features,
                               .stride = job->stride,
                               .sums = tile->sums,
                               .float_sums = tile->float_sums + job->own_at,
                               .scratch = (float *)tile->scratch + SFE_TILE_ROWS * job->stride,
                               .kernel = job->data->kernel,
                               .gram = job->gram,
                               .code_sums = tile->float_sums + job->codes_at};
    sfe_batch batch = sfe_tile_batch(&z, tile->first, z.values);
    batch.in_stride = examples->step;
    sfe_affine_run(job->forward, &batch);
    job->pass->backward(job->pass->user, &z);
    add_rows(tile->float_sums + job->response_at, &z);
    add_outer(&z, tile->first, examples->width, examples->step, z.values, tile->float_sums);
}

/* The result computes weights (x - centre), where a NULL centre is zero. */
static sfe_affine *open_affine(const sfe_kernel *kernel, sfe_matrix weights, const double *centre,
                               sfe_error *error) {
    sfe_affine *affine = sfe_affine_open(kernel, weights.columns, weights.rows, error);
    for (size_t j = 0; affine && j < weights.rows; j++) {
        const double *row = sfe_row(weights, j);
        for (size_t k = 0; k < weights.columns; k++)
            sfe_affine_set(affine, j, k, row[k]);
        sfe_affine_set_bias(affine, j, centre ? -sfe_dot(row, centre, weights.columns) : 0);
    }
    return affine;
}

/* Returns the sums over all examples, or NULL. The caller frees the job's affine maps. */
static double *sum_examples(pass_job *job, sfe_arena *arena, sfe_matrix folded, sfe_error *error) {
    const sfe_forward_backward *pass = job->pass;
    const sfe_training_data *data = job->data;
    job->forward = open_affine(data->kernel, folded, data->preprocess->mean.values, error);
    if (!job->forward)
        return NULL;
    job->gram = pass->gram.values ? open_affine(data->kernel, pass->gram, NULL, error) : NULL;
    if (pass->gram.values && !job->gram)
        return NULL;
    const sfe_reduction reduction = {
        .sum_count = pass->sum_count,
        .float_sum_count = job->own_at + pass->float_sum_count,
        .scratch_bytes = (1 + pass->scratch_tiles) * SFE_TILE_ROWS * job->stride * sizeof(float),
        .visit = visit,
        .user = job,
    };
    return sfe_reduce(arena, &reduction, data->examples, data->parallel, error);
}

/* Turns the means of r s' and of r into that of r y'. */
static sfe_matrix unfold(const pass_job *job, sfe_arena *arena, const double *products,
                         const double *response) {
    const sfe_preprocess *preprocess = job->data->preprocess;
    const sfe_matrix centred = sfe_matrix_zeros(arena, job->features, preprocess->mean.columns);
    for (size_t j = 0; centred.values && j < centred.rows; j++)
        for (size_t k = 0; k < centred.columns; k++)
            sfe_row(centred, j)[k] =
                products[k * job->stride + j] - response[j] * preprocess->mean.values[k];
    return sfe_matmul_nt(arena, centred, preprocess->basis);
}

bool sfe_forward_backward_run(const sfe_forward_backward *pass, sfe_arena *arena,
                              const sfe_training_data *data, sfe_matrix weights, sfe_means *means,
                              sfe_error *error) {
    const sfe_matrix folded = sfe_matmul(arena, weights, data->preprocess->basis);
    if (!sfe_arena_check(arena, error))
        return false;
    const size_t stride = sfe_stride_for(weights.rows);
    pass_job job = {.pass = pass, .data = data, .features = weights.rows, .stride = stride};
    job.response_at = data->examples->width * stride;
    job.codes_at = job.response_at + stride;
    job.own_at = job.codes_at + pass->gram.rows * stride;
    double *sums = sum_examples(&job, arena, folded, error);
    free(job.forward);
    free(job.gram);
    if (!sums)
        return false;
    sfe_scale(sums, 1 / data->preprocess->count,
              pass->sum_count + job.own_at + pass->float_sum_count);
    double *float_sums = sums + pass->sum_count;
    const sfe_matrix codes = {
        .rows = pass->gram.rows, .columns = stride, .values = float_sums + job.codes_at};
    means->sums = sums;
    means->float_sums = float_sums + job.own_at;
    means->response = float_sums + job.response_at;
    means->correlation = unfold(&job, arena, float_sums, means->response);
    means->codes = sfe_matrix_corner(arena, codes, codes.rows, codes.rows);
    return sfe_arena_check(arena, error);
}
