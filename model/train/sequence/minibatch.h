/* The gradient on the next frames of each of a sampler's runs. Threads share out the chunks, and
 * then the parts of the weights. No sum crosses threads, so their number changes no bit. Each rank
 * brings a minibatch of its own. One thread at a time. */
#pragma once

#include "model/train/sequence/objective.h"
#include "model/train/sequence/scaling.h"

#define SFE_ROUND_STEPS (SFE_RUN_FRAMES / SFE_CHUNK_FRAMES)

typedef struct {
    /* Borrowed, and set by the caller. */
    const sfe_network *network;
    const sfe_sampler *sampler; /* whose lanes fill whole chunks */
    const sfe_input_scaling *scaling;
    const sfe_parallel_context *parallel;

    size_t chunk_count;
    sfe_chunk *chunks;
    sfe_losses *losses; /* of each chunk */
    float *scratch;     /* for each thread */
    float *gradient;    /* laid out as the weights are, and summed over the ranks */
    double *exchange;   /* for that sum; NULL for one rank */
} sfe_minibatch;

bool sfe_minibatch_open(sfe_minibatch *minibatch, sfe_arena *arena, sfe_error *error);

/* Sets the gradient for one step of the sampler's round; the steps must come in order. Returns the
 * losses of all ranks. */
sfe_losses sfe_minibatch_run(sfe_minibatch *minibatch, sfe_objective objective, size_t step);
