/* Moves a network's weights down a gradient: the matrices of the upper layers by Muon, and all else
 * by AdamW (Loshchilov and Hutter, 2019). One thread at a time. */
#pragma once

#include "model/train/sequence/objective.h"

typedef struct {
    /* Borrowed, and set by the caller. */
    const sfe_network *network;
    const float *anchor; /* the weights that decay leads to; NULL for zeros */
    size_t threads;

    float *means, *squares; /* laid out as the weights are */
    float *scratch[SFE_MAX_LAYERS];
} sfe_optimiser;

typedef struct {
    sfe_objective objective;
    size_t fixed_outputs; /* The head's first so many do not change. */
    size_t number; /* from 0, among the steps with this objective; the first forgets the moments */
    double rate;   /* for the first layer; the others get shares of it */
    double layer_decay, head_decay; /* A step takes its rate times this from a weight. */
} sfe_descent_step;

bool sfe_optimiser_open(sfe_optimiser *optimiser, sfe_arena *arena, sfe_error *error);

/* The gradient is laid out as the weights are, and is overwritten. */
void sfe_optimiser_step(const sfe_optimiser *optimiser, const sfe_descent_step *step,
                        float *gradient);
