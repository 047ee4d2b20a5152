#include "model/train/reduce.h"

#include "common/parallel.h"
#include "dsp/simd.h"

#include <stdlib.h>

enum { TILES_IN_A_BLOCK = 24, ALIGNMENT = 64 };

typedef struct {
    const sfe_sweep *sweep;
    const sfe_examples *examples;
    const sfe_crew *crew;
    double *totals;
    sfe_sweep_step steps[SFE_MAX_THREADS];
} sweeping;

static bool allocate(const sfe_sweep *sweep, sfe_sweep_step *step, sfe_error *error) {
    const size_t sums = sfe_round_up(sweep->sum_count * sizeof(double), ALIGNMENT);
    const size_t quick_sums = sfe_round_up(sweep->quick_sum_count * sizeof(float), ALIGNMENT);
    const size_t size = sums + quick_sums + sfe_round_up(sweep->scratch_bytes + 1, ALIGNMENT);
    step->sums = sfe_allocated(aligned_alloc(ALIGNMENT, size), error);
    if (!step->sums)
        return false;
    memset(step->sums, 0, size);
    step->quick_sums = (float *)(step->sums + sums / sizeof(double));
    step->scratch = step->quick_sums + quick_sums / sizeof(float);
    return true;
}

static bool visit_block(void *user, size_t worker, size_t block, sfe_error *error) {
    sweeping *job = user;
    sfe_sweep_step *step = &job->steps[worker];
    if (!sfe_monitor_go_on(&job->crew->monitor, error) ||
        (!step->sums && !allocate(job->sweep, step, error)))
        return false;
    const size_t end =
        sfe_min((block + 1) * TILES_IN_A_BLOCK, sfe_examples_tile_count(job->examples));
    for (size_t tile = block * TILES_IN_A_BLOCK; tile < end; tile++) {
        step->first = sfe_examples_tile(job->examples, tile, &step->count);
        job->sweep->visit(job->sweep->user, step);
    }
    return true;
}

static bool add_block(void *user, size_t worker, size_t block, sfe_error *error) {
    (void)block, (void)error;
    sweeping *job = user;
    const sfe_sweep_step *step = &job->steps[worker];
    const size_t sums = job->sweep->sum_count, quick_sums = job->sweep->quick_sum_count;
    for (size_t i = 0; i < sums; i++)
        job->totals[i] += step->sums[i];
    for (size_t i = 0; i < quick_sums; i++)
        job->totals[sums + i] += step->quick_sums[i];
    memset(step->sums, 0, sums * sizeof *step->sums);
    memset(step->quick_sums, 0, quick_sums * sizeof *step->quick_sums);
    return true;
}

double *sfe_sweep_run(const sfe_sweep *sweep, const sfe_examples *examples, const sfe_crew *crew,
                      sfe_error *error) {
    const size_t count = sweep->sum_count + sweep->quick_sum_count;
    const size_t blocks =
        (sfe_examples_tile_count(examples) + TILES_IN_A_BLOCK - 1) / TILES_IN_A_BLOCK;
    sweeping job = {.sweep = sweep,
                    .examples = examples,
                    .crew = crew,
                    .totals = sfe_allocated(calloc(count, sizeof(double)), error)};
    const bool ok =
        job.totals && sfe_parallel(crew->threads, blocks, visit_block, add_block, &job, error);
    for (size_t i = 0; i < SFE_MAX_THREADS; i++)
        free(job.steps[i].sums);
    if (!ok) {
        free(job.totals);
        return NULL;
    }
    sfe_crew_sum(crew, job.totals, count);
    return job.totals;
}
