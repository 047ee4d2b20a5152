/* Input preparation: the linear map from examples to the space in which a learner works.
 * With s an example as it is held, and x the input that the model file defines (for audio, the
 * window made from s), a learner sees
 *
 *     y = prepare (x - input_mean) = basis (s - mean) */
#pragma once

#include "dsp/frontend.h"
#include "model/train/examples.h"
#include "model/train/matrix.h"
#include "model/train/parallel_context.h"

typedef enum {
    SFE_PREPARE_NONE, /* the mean is still removed */
    SFE_PREPARE_STANDARDISE,
    SFE_PREPARE_TAPER, /* standardise, then weight the centre and the low cepstra; audio only */
    SFE_PREPARE_PCA,   /* whiten, keeping as many dimensions as the data's rank */
    SFE_PREPARE_ZCA,   /* whiten, staying close to the input */
} sfe_preparation;
extern const char *const sfe_preparation_names[];

typedef struct {
    double count;                /* examples, over all ranks */
    sfe_matrix mean, input_mean; /* one row each */
    sfe_matrix prepare, basis;
    sfe_matrix covariance; /* of y */
} sfe_preprocess;

/* The weight that SFE_PREPARE_TAPER gives to one value of a window. */
double sfe_taper(const sfe_frontend *frontend, size_t input);

/* Fills `preprocess` with matrices in `arena`; `scratch` may be freed afterwards. `frontend` is
 * NULL unless the examples are runs of statics, as the taper needs them to be. */
bool sfe_preprocess_fit(sfe_preprocess *preprocess, sfe_arena *arena, sfe_arena *scratch,
                        const sfe_examples *examples, const sfe_frontend *frontend,
                        sfe_preparation preparation, const sfe_parallel_context *parallel,
                        sfe_error *error);
