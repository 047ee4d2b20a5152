/* Draws runs of speech from a store. A *run* is a few seconds of consecutive frames, perturbed and
 * normalised as a recording of its own. A *round* is a run for each lane of a minibatch. It depends
 * only on the seed, its number and the store. One thread at a time, except where said. */
#pragma once

#include "model/train/sequence/partition.h"
#include "model/train/sequence/perturb.h"

enum { SFE_RUN_FRAMES = 768 }; /* long enough for causal CMVN to settle */

typedef struct {
    /* Borrowed, and set by the caller. */
    const sfe_model *front; /* Only its MFCC tables are used. */
    const sfe_frontend *frontend;
    const sfe_frame_store *store;
    const sfe_frame_set *set;
    const float *prior;             /* where causal CMVN starts */
    const sfe_perturber *perturber; /* NULL leaves the speech as it is */
    double perturbed_share;
    /* Silence has the `silence_targets` targets from `silence` on. Gaps get the middle one, and
     * there are no gaps if it has none. */
    size_t silence, silence_targets;
    uint64_t seed;
    size_t lanes, threads;

    uint64_t round;
    float *rows;       /* statics and deltas, with the context of each run */
    uint16_t *targets; /* of each frame of each run */
} sfe_sampler;

bool sfe_sampler_open(sfe_sampler *sampler, sfe_arena *arena, sfe_error *error);
bool sfe_sampler_draw(sfe_sampler *sampler, uint64_t round, sfe_error *error);

/* Writes the statics of the run of that number, as they were recorded. Safe on any thread. */
bool sfe_sampler_plain_statics(const sfe_sampler *sampler, uint64_t number, float *statics,
                               sfe_error *error);

/* The window around a frame of the round. Safe on any thread. */
const float *sfe_sampler_window(const sfe_sampler *sampler, size_t lane, size_t frame);

static inline uint16_t sfe_sampler_target(const sfe_sampler *sampler, size_t lane, size_t frame) {
    return sampler->targets[lane * SFE_RUN_FRAMES + frame];
}
