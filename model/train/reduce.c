#include "model/train/reduce.h"

#include "common/parallel.h"
#include "dsp/simd.h"

enum { TILES_IN_A_BLOCK = 24 };

typedef struct {
    const sfe_reduction *reduction;
    const sfe_examples *examples;
    const sfe_parallel_context *parallel;
    double *totals;
    sfe_reduce_tile tiles[SFE_MAX_THREADS];
} reduce_job;

static bool visit_block(void *user, size_t worker, size_t block, sfe_error *error) {
    reduce_job *job = user;
    sfe_reduce_tile *tile = &job->tiles[worker];
    if (!sfe_monitor_check_cancel(&job->parallel->monitor, error))
        return false;
    const size_t end =
        sfe_min((block + 1) * TILES_IN_A_BLOCK, sfe_examples_tile_count(job->examples));
    for (size_t i = block * TILES_IN_A_BLOCK; i < end; i++) {
        tile->first = sfe_examples_tile(job->examples, i, &tile->count);
        job->reduction->visit(job->reduction->user, tile);
    }
    return true;
}

static bool add_block(void *user, size_t worker, size_t block SFE_UNUSED,
                      sfe_error *error SFE_UNUSED) {
    reduce_job *job = user;
    const sfe_reduce_tile *tile = &job->tiles[worker];
    const size_t sums = job->reduction->sum_count, float_sums = job->reduction->float_sum_count;
    for (size_t i = 0; i < sums; i++)
        job->totals[i] += tile->sums[i];
    for (size_t i = 0; i < float_sums; i++)
        job->totals[sums + i] += tile->float_sums[i];
    memset(tile->sums, 0, sums * sizeof *tile->sums);
    memset(tile->float_sums, 0, float_sums * sizeof *tile->float_sums);
    return true;
}

double *sfe_reduce(sfe_arena *arena, const sfe_reduction *reduction, const sfe_examples *examples,
                   const sfe_parallel_context *parallel, sfe_error *error) {
    const size_t count = reduction->sum_count + reduction->float_sum_count;
    const size_t blocks = sfe_divide_up(sfe_examples_tile_count(examples), TILES_IN_A_BLOCK);
    reduce_job job = {.reduction = reduction, .examples = examples, .parallel = parallel};
    job.totals = sfe_allocated(sfe_arena_allocate(arena, count, sizeof(double)), error);
    if (!job.totals)
        return NULL;
    sfe_arena workers = {0};
    for (size_t i = 0; i < sfe_min(sfe_min(parallel->threads, blocks), SFE_MAX_THREADS); i++) {
        job.tiles[i].sums = sfe_arena_allocate(&workers, reduction->sum_count, sizeof(double));
        job.tiles[i].float_sums =
            sfe_arena_allocate(&workers, reduction->float_sum_count, sizeof(float));
        job.tiles[i].scratch = sfe_arena_allocate(&workers, reduction->scratch_bytes, 1);
    }
    bool ok = sfe_arena_check(&workers, error);
    if (ok)
        ok = sfe_parallel(parallel->threads, blocks, visit_block, add_block, &job, error);
    sfe_arena_free(&workers);
    if (!ok)
        return NULL;
    sfe_all_reduce(parallel, job.totals, count);
    return job.totals;
}
