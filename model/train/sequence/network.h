/* The layers and the head in floating point, as they are trained. With x a scaled window, u the
 * responses of a layer of n features, and d the delay of the linear layer above it:
 *
 *     u = W x + b                          the first layer
 *     v = sqrt(n) u / sqrt(|u|^2 + 1e-8)
 *     u'[t] = W0 split(v[t]) + b'          the next layer, or the head's scores
 *             + W1 split(v[t - d])         if it has a delay
 *             + v[t]                       if it also has n features
 *
 * It knows no loss. Threads may run a network at once, each on a chunk of its own. */
#pragma once

#include "dsp/simd.h"
#include "model/model.h"
#include "model/train/arena.h"

enum { SFE_MAX_LINEARS = SFE_MAX_LAYERS + 1 };

/* A linear layer. Its weights have a row for each input of each tap, and then the bias. Above the
 * first layer, a tap's rows 2j and 2j + 1 are for the positive and the negative part of feature j.
 * Columns past the outputs stay zero. */
typedef struct {
    size_t inputs, outputs; /* The inputs are those of one tap. */
    size_t delay, taps;     /* It has a second tap if it has a delay. */
    bool has_residual;
    size_t stride; /* of rows of outputs or weights */
    size_t offset; /* of its weights among the network's */
} sfe_linear;

/* The first layer has no delay. */
typedef struct {
    size_t inputs, layers, outputs;
    size_t features[SFE_MAX_LAYERS], delays[SFE_MAX_LAYERS];
} sfe_network_shape;

typedef struct {
    const sfe_kernel *kernel;
    size_t layers; /* the head follows them in `linears` */
    sfe_linear linears[SFE_MAX_LINEARS];
    size_t window_stride, widest_stride;
    size_t size;
    float *weights;
} sfe_network;

/* Fills a zeroed network, whose memory is the arena's. Its weights start at 0. */
bool sfe_network_open(sfe_network *network, sfe_arena *arena, const sfe_network_shape *shape,
                      sfe_error *error);

/* Its rows of weights, not counting the bias. */
static inline size_t sfe_linear_rows(const sfe_linear *linear) {
    return linear->taps * linear->inputs;
}

static inline float *sfe_network_row(const sfe_network *network, size_t linear, size_t row) {
    return network->weights + network->linears[linear].offset +
           row * network->linears[linear].stride;
}

static inline float *sfe_network_bias(const sfe_network *network, size_t linear) {
    return sfe_network_row(network, linear, sfe_linear_rows(&network->linears[linear]));
}

#define SFE_CHUNK_LANES ((size_t)4)
#define SFE_CHUNK_FRAMES ((size_t)32)
#define SFE_CHUNK_ROWS (SFE_CHUNK_LANES * SFE_CHUNK_FRAMES)

/* The next frames of a few runs, on their way through. Frame t of lane l is in row
 * t SFE_CHUNK_LANES + l, so that a delay only shifts the rows. */
typedef struct {
    float *windows;
    float *responses[SFE_MAX_LINEARS];           /* u, which becomes the gradient in u */
    float gains[SFE_MAX_LAYERS][SFE_CHUNK_ROWS]; /* 1 / |u| */
    /* The one of each feature's two split values that is not zero, and which of the two that is.
     * Before row 0 lie the earlier rows that the layer above reads. */
    sfe_entry *split_values[SFE_MAX_LAYERS];
    bool *is_negative[SFE_MAX_LAYERS];
    sfe_entry *gradients[2]; /* in one layer's split values, through each tap above it */
    float *scratch;          /* room for two rows */
} sfe_chunk;

/* Fills a zeroed chunk from the arena, which the caller then checks. */
void sfe_chunk_open(sfe_chunk *chunk, sfe_arena *arena, const sfe_network *network);

/* Makes the chunk's lanes start new runs, before which all is zero. */
void sfe_chunk_restart(sfe_chunk *chunk, const sfe_network *network);

/* What a tap of a linear layer reads is this many split values before what its first tap does. */
static inline size_t sfe_tap_lag(const sfe_linear *linear, size_t tap) {
    return tap * linear->delay * SFE_CHUNK_LANES * (linear->inputs / 2);
}

/* Sets the responses as far as linear layer `last`, from windows that follow the chunk's last. */
void sfe_network_forward(const sfe_network *network, size_t last, sfe_chunk *chunk);
