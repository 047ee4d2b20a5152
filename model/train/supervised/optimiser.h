/* Minibatch AdamW (Loshchilov and Hutter, 2019) on a network. Threads share out a batch's tiles,
 * and then the rows of the weights; no sum crosses threads, so their number changes no bit. Each
 * rank brings a batch of its own. One thread at a time. */
#pragma once

#include "model/train/supervised/network.h"
#include "model/train/supervised/sampler.h"

enum { SFE_BATCH_TILES = 4, SFE_BATCH_ROWS = SFE_BATCH_TILES * SFE_BATCH_TILE_ROWS };

typedef struct {
    /* Borrowed, and set by the caller. */
    sfe_network *network;
    const sfe_parallel_context *parallel;

    sfe_batch_tile tiles[SFE_BATCH_TILES];
    float *gradient, *means, *squares; /* laid out as the weights are */
    double *exchange;                  /* for the sum over ranks; NULL for one */
} sfe_optimiser;

bool sfe_optimiser_open(sfe_optimiser *optimiser, sfe_arena *arena, sfe_error *error);

/* Sums over examples, and over the ranks. */
typedef struct {
    double rows, cross_entropy, sparse_filtering, right;
} sfe_batch_sums;

typedef struct {
    sfe_objective_terms terms;
    size_t number; /* from 0, among the steps with these terms; the first forgets the moments */
    double rate;   /* for the first layer; the layers above it get a third */
    double layer_decay, head_decay; /* a step multiplies a weight by 1 - its rate x the decay */
    const sfe_sampler *sampler;
    size_t first_window; /* they wrap round at the sampler's count */
} sfe_descent_step;

sfe_batch_sums sfe_optimiser_step(sfe_optimiser *optimiser, const sfe_descent_step *step);

/* Over all the windows of the sampler's round. */
sfe_batch_sums sfe_optimiser_score(sfe_optimiser *optimiser, const sfe_sampler *sampler);
