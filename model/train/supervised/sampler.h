/* Draws shuffled windows from labelled frames. A *round* is a set of chunks of a few seconds, each
 * perturbed and normalised as a recording of its own. It depends only on the seed and its number,
 * so a run can resume anywhere. One thread at a time, except where said. */
#pragma once

#include "model/train/supervised/frames.h"
#include "model/train/supervised/perturb.h"

/* The network reads (window - mean) gain. */
typedef struct {
    float prior[SFE_MAX_CEPSTRA]; /* where causal CMVN starts */
    float *mean, *gain;           /* for each value of a window */
} sfe_input_scaling;

typedef struct {
    /* Borrowed, and set by the caller. */
    const sfe_frontend *frontend;
    const sfe_mfcc *mfcc;
    const sfe_frames *frames;
    const sfe_input_scaling *scaling;
    const sfe_perturber *perturber; /* NULL leaves the speech as it is */
    size_t silence_state;           /* SFE_NO_STATE adds no pauses */
    bool is_in_order;               /* lays its chunks end to end, to test on each frame once */
    uint64_t seed;
    size_t threads;

    size_t chunks;
    uint64_t round;
    float *rows;      /* statics and deltas, with the context of each chunk */
    uint16_t *states; /* of the window that starts at each row */
    uint32_t *order;  /* the rows that start a labelled window */
    size_t count;     /* of those */
} sfe_sampler;

/* Makes room for rounds of `min_chunks` or more. */
bool sfe_sampler_open(sfe_sampler *sampler, sfe_arena *arena, size_t min_chunks, sfe_error *error);

/* About how many labelled windows a round has. */
size_t sfe_sampler_round_size(const sfe_sampler *sampler);

bool sfe_sampler_draw(sfe_sampler *sampler, uint64_t round, sfe_error *error);

/* Writes the scaled window of that index, below `count`, and returns its state. Safe on any
 * thread. */
uint16_t sfe_sampler_window(const sfe_sampler *sampler, size_t index, float *window);

/* Fills the sampler's own scaling from its frames, over all ranks. */
bool sfe_sampler_fit_scaling(sfe_sampler *sampler, sfe_arena *arena, sfe_input_scaling *scaling,
                             const sfe_parallel_context *parallel, sfe_error *error);
