#include "model/train/sequence/sampler.h"

#include "common/parallel.h"
#include "dsp/deltas.h"
#include "model/train/speech.h"

#include <stdlib.h>

enum { MIN_SOUND_FRAMES = 60, MAX_SOUND_FRAMES = 300 };

typedef struct {
    const sfe_sampler *sampler;
    sfe_random random;
    size_t start; /* in the set */
    double tempo;
    sfe_gap gaps[SFE_MAX_GAPS];
    float *rows;
    uint16_t *targets;
} run;

static size_t row_width(const sfe_sampler *sampler) {
    return 3 * sampler->frontend->cepstra;
}

static size_t run_rows(const sfe_sampler *sampler) {
    return SFE_RUN_FRAMES + 2 * sampler->frontend->context;
}

bool sfe_sampler_open(sfe_sampler *sampler, sfe_arena *arena, sfe_error *error) {
    const size_t rows = sampler->lanes * run_rows(sampler);
    sampler->rows = sfe_arena_allocate(arena, rows * row_width(sampler), sizeof(float));
    sampler->targets = sfe_arena_allocate(arena, sampler->lanes * SFE_RUN_FRAMES, sizeof(uint16_t));
    return sfe_arena_check(arena, error);
}

const float *sfe_sampler_window(const sfe_sampler *sampler, size_t lane, size_t frame) {
    return sampler->rows + (lane * run_rows(sampler) + frame) * row_width(sampler);
}

/* Steps of the golden ratio cover the frames evenly, however many are taken. */
static run begin_run(const sfe_sampler *sampler, uint64_t number) {
    const uint64_t turn = (sampler->seed + number) * 0x9e3779b97f4a7c15;
    return (run){.sampler = sampler,
                 .random = sfe_random_for(sampler->seed, number),
                 .start = (size_t)((double)(turn >> 11) * 0x1p-53 * (double)sampler->set->frames),
                 .tempo = 1};
}

static size_t draw_below(run *r, size_t limit) {
    return sfe_random_bits(&r->random) % limit;
}

static sfe_gap draw_sound(run *r, size_t first) {
    const size_t count = MIN_SOUND_FRAMES + draw_below(r, MAX_SOUND_FRAMES - MIN_SOUND_FRAMES);
    return (sfe_gap){.first = first, .count = count, .has_sound = true};
}

/* A stream may hold no speech at all, or start with a pause, or have other sounds in its pauses. */
static void draw_gaps(run *r) {
    const double draw = sfe_random_uniform(&r->random);
    const bool is_either = draw_below(r, 2);
    if (draw < 0.06) {
        r->gaps[0] = (sfe_gap){.count = SFE_RUN_FRAMES, .has_sound = is_either};
    } else if (draw < 0.14) {
        r->gaps[0] = (sfe_gap){.count = draw_below(r, SFE_RUN_FRAMES / 3)};
    } else if (draw < 0.34) {
        r->gaps[0] = draw_sound(r, is_either ? 0 : draw_below(r, SFE_RUN_FRAMES / 3));
        r->gaps[1] = draw_sound(r, SFE_RUN_FRAMES / 3 + draw_below(r, SFE_RUN_FRAMES / 3));
    }
}

static bool is_silence(const sfe_sampler *sampler, size_t target) {
    return target >= sampler->silence && target < sampler->silence + sampler->silence_targets;
}

/* The store's frame that is so many frames of speech into the run. */
static size_t frame_after(const run *r, size_t spoken, size_t more) {
    const size_t place = r->start + (size_t)(r->tempo * (double)spoken) + more;
    return sfe_frame_set_frame(r->sampler->set, place);
}

/* A gap waits for silence, unless it starts the run. */
static void place_gaps(run *r) {
    const uint16_t *targets = sfe_frame_store_targets(r->sampler->store);
    size_t earliest = 0, in_gaps = 0;
    for (sfe_gap *gap = r->gaps; gap < r->gaps + SFE_MAX_GAPS && gap->count > 0; gap++) {
        gap->first = sfe_max(gap->first, earliest);
        while (gap->first > 0 && gap->first < SFE_RUN_FRAMES &&
               !is_silence(r->sampler, targets[frame_after(r, gap->first - in_gaps, 0)]))
            gap->first++;
        gap->count = sfe_min(gap->count, SFE_RUN_FRAMES - gap->first);
        earliest = gap->first + gap->count;
        in_gaps += gap->count;
    }
}

/* The gap that a frame of the run is in, or NULL. */
static const sfe_gap *gap_at(const run *r, size_t t) {
    for (const sfe_gap *gap = r->gaps; gap < r->gaps + SFE_MAX_GAPS; gap++)
        if (t >= gap->first && t < gap->first + gap->count)
            return gap;
    return NULL;
}

/* Copies the speech as log energies. It stops for each gap, and goes on after it. A gap's rows hold
 * speech too, which gives the level of a run that is all gap. */
static void copy_speech(const run *r) {
    const sfe_sampler *sampler = r->sampler;
    const uint16_t *targets = sfe_frame_store_targets(sampler->store);
    const uint16_t silence = (uint16_t)(sampler->silence + sampler->silence_targets / 2);
    for (size_t t = 0, spoken = 0; t < SFE_RUN_FRAMES; t++) {
        const sfe_gap *gap = gap_at(r, t);
        const size_t frame = frame_after(r, spoken, gap ? t - gap->first : 0);
        sfe_frame_store_logs(sampler->store, frame, 1, r->rows + t * sampler->store->width);
        r->targets[t] = gap ? silence : targets[frame];
        spoken += !gap;
    }
}

static bool make_statics(run r, bool is_perturbed, uint16_t *targets, float *statics,
                         sfe_error *error) {
    const sfe_sampler *sampler = r.sampler;
    const size_t values = SFE_RUN_FRAMES * sampler->store->width;
    r.targets = targets;
    r.rows = sfe_allocated(malloc(values * sizeof(float)), error);
    if (!r.rows)
        return false;
    if (is_perturbed)
        r.tempo = sfe_random_between(&r.random, 0.88, 1.25);
    if (is_perturbed && sampler->silence_targets)
        draw_gaps(&r);
    place_gaps(&r);
    copy_speech(&r);
    if (is_perturbed)
        sfe_perturb(sampler->perturber, &r.random, r.rows, SFE_RUN_FRAMES, r.gaps);
    for (size_t i = 0; !is_perturbed && i < values; i++)
        r.rows[i] = expf(r.rows[i]);
    sfe_mfcc_cepstra(sampler->front->mfcc, r.rows, SFE_RUN_FRAMES, sampler->frontend->noise_floor,
                     statics);
    free(r.rows);
    return true;
}

bool sfe_sampler_plain_statics(const sfe_sampler *sampler, uint64_t number, float *statics,
                               sfe_error *error) {
    uint16_t targets[SFE_RUN_FRAMES];
    return make_statics(begin_run(sampler, number), false, targets, statics, error);
}

/* `padded` is scratch for the run's statics, with context on each side. */
static bool fill_lane(const sfe_sampler *sampler, size_t lane, float *padded, sfe_error *error) {
    const sfe_frontend *frontend = sampler->frontend;
    const size_t cepstra = frontend->cepstra, rows = run_rows(sampler);
    float *statics = padded + sfe_frontend_context_frames(frontend) * cepstra;
    run r = begin_run(sampler, sampler->round * sampler->lanes + lane);
    const bool is_perturbed =
        sampler->perturber && sfe_random_uniform(&r.random) < sampler->perturbed_share;
    if (!make_statics(r, is_perturbed, sampler->targets + lane * SFE_RUN_FRAMES, statics, error))
        return false;
    const sfe_normaliser normaliser = sfe_normaliser_make(frontend, sampler->prior, NULL);
    if (!sfe_speech_normalise(normaliser, statics, SFE_RUN_FRAMES, error))
        return false;
    for (size_t t = 0; t < rows; t++)
        sfe_deltas(padded + (t + SFE_DELTA_CONTEXT) * cepstra, cepstra,
                   sampler->rows + (lane * rows + t) * row_width(sampler));
    return true;
}

static bool draw_lane(void *user, size_t worker SFE_UNUSED, size_t lane, sfe_error *error) {
    const sfe_sampler *sampler = user;
    const size_t rows = run_rows(sampler) + 2 * (size_t)SFE_DELTA_CONTEXT;
    float *padded = sfe_allocated(malloc(rows * sampler->frontend->cepstra * sizeof(float)), error);
    if (!padded)
        return false;
    const bool ok = fill_lane(sampler, lane, padded, error);
    free(padded);
    return ok;
}

bool sfe_sampler_draw(sfe_sampler *sampler, uint64_t round, sfe_error *error) {
    sampler->round = round;
    return sfe_parallel(sampler->threads, sampler->lanes, draw_lane, NULL, sampler, error);
}
