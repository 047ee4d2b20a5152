#include "model/train/reduce.h"

#include "common/parallel.h"
#include "dsp/simd.h"

#include <stdlib.h>

enum { TILES_IN_A_BLOCK = 24, ALIGNMENT = 64 };

typedef struct {
    const sfe_reduction *reduction;
    const sfe_examples *examples;
    const sfe_parallel_context *parallel;
    double *totals;
    sfe_reduce_tile steps[SFE_MAX_THREADS];
} reduce_job;

static bool allocate(const sfe_reduction *reduction, sfe_reduce_tile *step, sfe_error *error) {
    const size_t sums = sfe_round_up(reduction->sum_count * sizeof(double), ALIGNMENT);
    const size_t float_sums = sfe_round_up(reduction->float_sum_count * sizeof(float), ALIGNMENT);
    const size_t size = sums + float_sums + sfe_round_up(reduction->scratch_bytes + 1, ALIGNMENT);
    step->sums = sfe_allocated(aligned_alloc(ALIGNMENT, size), error);
    if (!step->sums)
        return false;
    memset(step->sums, 0, size);
    step->float_sums = (float *)(step->sums + sums / sizeof(double));
    step->scratch = step->float_sums + float_sums / sizeof(float);
    return true;
}

static bool visit_block(void *user, size_t worker, size_t block, sfe_error *error) {
    reduce_job *job = user;
    sfe_reduce_tile *step = &job->steps[worker];
    if (!sfe_monitor_check_cancel(&job->parallel->monitor, error))
        return false;
    if (!step->sums && !allocate(job->reduction, step, error))
        return false;
    const size_t end =
        sfe_min((block + 1) * TILES_IN_A_BLOCK, sfe_examples_tile_count(job->examples));
    for (size_t tile = block * TILES_IN_A_BLOCK; tile < end; tile++) {
        step->first = sfe_examples_tile(job->examples, tile, &step->count);
        job->reduction->visit(job->reduction->user, step);
    }
    return true;
}

static bool add_block(void *user, size_t worker, size_t block, sfe_error *error) {
    (void)block, (void)error;
    reduce_job *job = user;
    const sfe_reduce_tile *step = &job->steps[worker];
    const size_t sums = job->reduction->sum_count, float_sums = job->reduction->float_sum_count;
    for (size_t i = 0; i < sums; i++)
        job->totals[i] += step->sums[i];
    for (size_t i = 0; i < float_sums; i++)
        job->totals[sums + i] += step->float_sums[i];
    memset(step->sums, 0, sums * sizeof *step->sums);
    memset(step->float_sums, 0, float_sums * sizeof *step->float_sums);
    return true;
}

double *sfe_reduce(const sfe_reduction *reduction, const sfe_examples *examples,
                   const sfe_parallel_context *parallel, sfe_error *error) {
    const size_t count = reduction->sum_count + reduction->float_sum_count;
    const size_t blocks = sfe_divide_up(sfe_examples_tile_count(examples), TILES_IN_A_BLOCK);
    reduce_job job = {.reduction = reduction,
                      .examples = examples,
                      .parallel = parallel,
                      .totals = sfe_allocated(calloc(count, sizeof(double)), error)};
    if (!job.totals)
        return NULL;
    const bool ok = sfe_parallel(parallel->threads, blocks, visit_block, add_block, &job, error);
    for (size_t i = 0; i < SFE_MAX_THREADS; i++)
        free(job.steps[i].sums);
    if (!ok) {
        free(job.totals);
        return NULL;
    }
    sfe_all_reduce(parallel, job.totals, count);
    return job.totals;
}
