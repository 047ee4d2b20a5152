/* The forward and backward pass over the examples, which every learner uses. For each prepared
 * example y it forms z = weights y, lets the learner turn z into r, the gradient with respect to z,
 * and averages r y'. The weights are folded first and the result unfolded after, so both products
 * are as narrow as an example is held, and no activations are stored. */
#pragma once

#include "dsp/simd.h"
#include "model/encoder/affine.h"
#include "model/train/preprocess.h"

/* What a learner learns from. */
typedef struct {
    const sfe_examples *examples;
    const sfe_preprocess *preprocess;
    const sfe_kernel *kernel;
    const sfe_parallel_context *parallel;
} sfe_training_data;

/* One tile of z, to be turned into r in place. */
typedef struct {
    float *values;
    size_t count, features;
    size_t stride;     /* floats between rows, which are aligned and padded to whole panels */
    double *sums;      /* the learner's own, to add to */
    float *float_sums; /* likewise, but in floats within each block of tiles */
    float *scratch;    /* as many further tiles as were asked for */
    const sfe_kernel *kernel;
    sfe_affine *gram; /* multiplies by the pass's `gram` */
    float *code_sums; /* for sfe_add_codes */
} sfe_activations;

typedef struct {
    void (*backward)(const void *user, const sfe_activations *z); /* on any thread */
    const void *user;
    size_t sum_count, float_sum_count, scratch_tiles;
    sfe_matrix gram; /* W W', for a learner that rebuilds each example from codes; or empty */
} sfe_forward_backward;

/* Means over all examples, of all ranks. */
typedef struct {
    sfe_matrix correlation; /* of r y': features by dimensions */
    double *response;       /* of r */
    double *sums, *float_sums;
    sfe_matrix codes; /* of h h', if the pass has a `gram` */
} sfe_means;

/* Fills `means` with matrices in the arena. Fails if that has failed, even before the call. */
bool sfe_forward_backward_run(const sfe_forward_backward *pass, sfe_arena *arena,
                              const sfe_training_data *data, sfe_matrix weights, sfe_means *means,
                              sfe_error *error);

/* Sums h h' for each row h of a tile of codes. A `backward` calls it if its pass has a `gram`. */
void sfe_add_codes(const sfe_activations *z, const float *codes);

/* The batch that takes one tile of that shape to another. */
static inline sfe_batch sfe_tile_batch(const sfe_activations *z, const float *in, float *out) {
    return (sfe_batch){
        .count = z->count, .in = in, .in_stride = z->stride, .out = out, .out_stride = z->stride};
}
