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
} sfe_activations;

typedef struct {
    void (*backward)(const void *user, const sfe_activations *z); /* on any thread */
    const void *user;
    size_t sum_count, float_sum_count, scratch_tiles;
    bool sums_only; /* skips the second product */
} sfe_forward_backward;

/* Means over all examples, of all ranks. */
typedef struct {
    sfe_matrix correlation; /* of r y': features by dimensions */
    double *response;       /* of r */
    double *sums, *float_sums;
    double *storage;
} sfe_means;

/* Fills `result`, which the caller frees whatever the outcome. */
bool sfe_forward_backward_run(const sfe_forward_backward *pass, const sfe_training_data *data,
                              sfe_matrix weights, sfe_means *result, sfe_error *error);
void sfe_means_free(sfe_means *result);

/* The stride of the activations: an odd number of panels, so that the rows do not all meet in one
 * set of the cache. */
static inline size_t sfe_activation_stride(size_t features) {
    return sfe_round_up(features, SFE_PANEL) | SFE_PANEL;
}

/* For a `backward`: adds h h' for each row h of a tile to the first features x stride float sums.
 */
void sfe_add_gram(const sfe_training_data *data, const sfe_activations *z, const float *tile);

/* The means of those products, features by features. */
sfe_matrix sfe_means_gram(const sfe_means *result, size_t features);

/* A matrix laid out for a `backward` to multiply by, which the caller closes; or NULL. */
sfe_affine *sfe_affine_of(const sfe_training_data *data, sfe_matrix weights, sfe_error *error);
