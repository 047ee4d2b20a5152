#include "model/train/sequence/scaling.h"

#include "model/train/speech.h"

#include <stdlib.h>

enum { MIN_RUNS = 16, MAX_RUNS = 512 };

static size_t runs_to_measure(const sfe_sampler *sampler) {
    return sfe_min(sfe_max(sampler->set->frames / SFE_RUN_FRAMES, MIN_RUNS), MAX_RUNS);
}

bool sfe_scaling_fit_prior(sfe_input_scaling *scaling, const sfe_sampler *sampler,
                           const sfe_parallel_context *parallel, sfe_error *error) {
    const sfe_frontend *frontend = sampler->frontend;
    float *statics =
        sfe_allocated(malloc(SFE_RUN_FRAMES * frontend->cepstra * sizeof(float)), error);
    if (!statics)
        return false;
    sfe_cmvn_stats speech = {0}, all = {0};
    for (size_t run = 0; run < runs_to_measure(sampler); run++) {
        if (!sfe_sampler_plain_statics(sampler, run, statics, error)) {
            free(statics);
            return false;
        }
        sfe_cmvn_count_speech(&speech, statics, SFE_RUN_FRAMES, frontend);
        sfe_cmvn_count(&all, statics, SFE_RUN_FRAMES, frontend->cepstra);
    }
    free(statics);
    return sfe_speech_prior(scaling->prior, speech, all, frontend->cepstra, parallel, error);
}

/* Of one column of the statics and deltas. */
enum { COUNT, SUM, SQUARES, MOMENTS };

static void add_round(const sfe_sampler *sampler, size_t width, double moments[][MOMENTS]) {
    for (size_t lane = 0; lane < sampler->lanes; lane++) {
        for (size_t t = 0; t < SFE_RUN_FRAMES; t++) {
            const float *row = sfe_sampler_window(sampler, lane, t);
            for (size_t k = 0; k < width; k++) {
                moments[k][COUNT]++;
                moments[k][SUM] += row[k];
                moments[k][SQUARES] += (double)row[k] * row[k];
            }
        }
    }
}

bool sfe_scaling_fit(sfe_input_scaling *scaling, sfe_arena *arena, sfe_sampler *sampler,
                     const sfe_parallel_context *parallel, sfe_error *error) {
    const sfe_frontend *frontend = sampler->frontend;
    const size_t size = sfe_frontend_window(frontend), width = 3 * frontend->cepstra;
    scaling->mean = sfe_arena_allocate(arena, size, sizeof(float));
    scaling->gain = sfe_arena_allocate(arena, size, sizeof(float));
    if (!sfe_arena_check(arena, error))
        return false;
    double moments[3 * SFE_MAX_CEPSTRA][MOMENTS] = {{0}};
    for (size_t round = 0; round * sampler->lanes < runs_to_measure(sampler); round++) {
        if (!sfe_sampler_draw(sampler, round, error))
            return false;
        add_round(sampler, width, moments);
    }
    sfe_all_reduce(parallel, (double *)moments, width * MOMENTS);
    for (size_t i = 0; i < size; i++) {
        const double *own = moments[i % width];
        const double mean = own[SUM] / own[COUNT];
        const double variance = fmax(own[SQUARES] / own[COUNT] - mean * mean, 1e-4);
        scaling->mean[i] = (float)mean;
        scaling->gain[i] = (float)sqrt(sfe_taper(frontend, i) / variance);
    }
    return true;
}
