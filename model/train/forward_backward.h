/* The one pass over the examples that every learner is made of. For each prepared example y it
 * forms z = weights y, lets the learner turn z into a response r, and averages r y'. The weights
 * are folded first and the result unfolded after, so both products are as narrow as an example is
 * held, and no activations are stored. */
#ifndef SFE_MODEL_TRAIN_FORWARD_BACKWARD_H
#define SFE_MODEL_TRAIN_FORWARD_BACKWARD_H

#include "dsp/simd.h"
#include "model/affine.h"
#include "model/train/preprocess.h"

/* What a learner learns from. */
typedef struct {
    const sfe_examples *examples;
    const sfe_space *space;
    const sfe_kernel *kernel;
    const sfe_crew *crew;
} sfe_data;

/* One tile of z, to be turned into r in place. */
typedef struct {
    float *values;
    size_t count, features;
    size_t stride;     /* floats between rows, which are aligned and padded to whole panels */
    double *sums;      /* the learner's own, to add to */
    float *quick_sums; /* likewise, but in floats within each block of tiles */
    float *scratch;    /* as many further tiles as were asked for */
} sfe_activations;

typedef struct {
    void (*respond)(const void *user, const sfe_activations *z); /* on any thread */
    const void *user;
    size_t sum_count, quick_sum_count, scratch_tiles;
    bool sums_only; /* skips the second product */
} sfe_pass;

/* Means over all examples, of all ranks. */
typedef struct {
    sfe_matrix correlation; /* of r y': features by dimensions */
    double *response;       /* of r */
    double *sums, *quick_sums;
    double *storage;
} sfe_pass_result;

/* Fills `result`, which the caller frees whatever the outcome. */
bool sfe_pass_run(const sfe_pass *pass, const sfe_data *data, sfe_matrix weights,
                  sfe_pass_result *result, sfe_error *error);
void sfe_pass_free(sfe_pass_result *result);

/* The stride of the activations: an odd number of panels, so that the rows do not all meet in one
 * set of the cache. */
static inline size_t sfe_pass_stride(size_t features) {
    return sfe_round_up(features, SFE_PANEL) | SFE_PANEL;
}

/* For a `respond`: adds h h' for each row h of a tile to the first features x stride quick sums. */
void sfe_pass_add_products(const sfe_data *data, const sfe_activations *z, const float *tile);

/* The means of those products, features by features. */
sfe_matrix sfe_pass_products(const sfe_pass_result *result, size_t features);

/* A matrix laid out for a `respond` to multiply by, which the caller closes; or NULL. */
sfe_product *sfe_pass_product(const sfe_data *data, sfe_matrix weights, sfe_error *error);

#endif
