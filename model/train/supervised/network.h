/* The layers and the head in floating point, as they are trained. With x a scaled window:
 *
 *     u = W x + b;  x' = sqrt(features) split(u / sqrt(|u|^2 + 1e-8));  scores = V x' + c
 *
 * Threads may run a network at once, each on a tile of its own. */
#pragma once

#include "model/model.h"
#include "model/train/arena.h"
#include "model/train/supervised/losses.h"

enum { SFE_MAX_LINEARS = SFE_MAX_LAYERS + 1, SFE_BATCH_TILE_ROWS = 120 };

/* A linear layer. Its weights have a row for each input, and then the bias. Above the first layer,
 * rows 2j and 2j + 1 are for the positive and the negative part of feature j. Columns past the
 * outputs stay zero. */
typedef struct {
    size_t inputs, outputs;
    size_t stride; /* of rows of outputs or weights */
    size_t offset; /* of its weights among the network's */
} sfe_linear;

typedef struct {
    const sfe_kernel *kernel;
    size_t layers; /* the head follows them in `linears` */
    sfe_linear linears[SFE_MAX_LINEARS];
    size_t window_stride;
    size_t size;
    float *weights;
    float *zeros; /* as long as any row */
} sfe_network;

/* Fills a zeroed network, whose memory is the arena's. Its weights start at 0. */
bool sfe_network_open(sfe_network *network, sfe_arena *arena, size_t inputs, const size_t *features,
                      size_t layers, size_t states, sfe_error *error);

static inline float *sfe_network_row(const sfe_network *network, size_t linear, size_t input) {
    return network->weights + network->linears[linear].offset +
           input * network->linears[linear].stride;
}

enum { SFE_MAX_WEIGHT_ROWS = 96 }; /* whole tiles of each kernel */

/* Some rows of one linear layer's weights, from an even one. The bias may be the last. */
typedef struct {
    size_t linear, first, count;
} sfe_weight_rows;

/* What is minimised, and in the weights of which linear layers. */
typedef struct {
    size_t first, last; /* if the last is the head, the loss includes the cross-entropy */
    double sparsity;    /* the weight of the highest layer's cost, over the root of its features */
} sfe_objective_terms;

/* Up to SFE_BATCH_TILE_ROWS examples on their way through. */
typedef struct {
    size_t rows;
    uint16_t states[SFE_BATCH_TILE_ROWS];
    float *windows;                          /* each row ends in a 1, for the bias */
    sfe_entry *split_values[SFE_MAX_LAYERS]; /* the one of each feature's two that is not zero */
    bool *is_negative[SFE_MAX_LAYERS];       /* which of the two that is */
    sfe_entry *gradients;                    /* the gradient in one layer's split values */
    float *responses[SFE_MAX_LINEARS];       /* u, which becomes the gradient in u */
    float gains[SFE_MAX_LAYERS][SFE_BATCH_TILE_ROWS]; /* 1 / |u| */
    float *from_sparsity, *scratch;                   /* the cost's part of that gradient */
    double cross_entropy, sparse_filtering, right;    /* sums over the rows */
} sfe_batch_tile;

/* Fills a zeroed tile from the arena, which the caller then checks. */
void sfe_batch_tile_open(sfe_batch_tile *tile, sfe_arena *arena, const sfe_network *network);

/* From the tile's `rows`, `states` and `windows`, sets its sums. */
void sfe_network_forward(const sfe_network *network, sfe_objective_terms terms,
                         sfe_batch_tile *tile);
void sfe_network_backward(const sfe_network *network, sfe_objective_terms terms,
                          sfe_batch_tile *tile);

/* After both passes: writes the gradient of the tiles' summed loss in those weights. `gradient` is
 * laid out as all the weights are. */
void sfe_network_gradient(const sfe_network *network, const sfe_batch_tile *tiles,
                          size_t tile_count, sfe_weight_rows rows, float *gradient);
