/* The one pass over the examples that every learner is made of. For each prepared example y it
 * forms z = weights y, lets the learner turn z into a response r, and averages r y'. The weights
 * are folded first and the result unfolded after, so both products are as narrow as an example is
 * held, and no activations are stored. */
#ifndef SFE_MODEL_TRAIN_PASS_H
#define SFE_MODEL_TRAIN_PASS_H

#include "model/kernel/kernel.h"
#include "model/train/space.h"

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
    const double *response; /* of r */
    const double *sums, *quick_sums;
    double *storage;
} sfe_pass_result;

/* Fills `result`, which the caller frees whatever the outcome. */
bool sfe_pass_run(const sfe_pass *pass, const sfe_data *data, sfe_matrix weights,
                  sfe_pass_result *result, sfe_error *error);
void sfe_pass_free(sfe_pass_result *result);

#endif
