/* What is done to a window before the network reads it. One thread at a time. */
#pragma once

#include "model/train/sequence/sampler.h"

/* The network reads (window - mean) gain. */
typedef struct {
    float prior[SFE_MAX_CEPSTRA]; /* where causal CMVN starts */
    float *mean, *gain;           /* for each value of a window */
} sfe_input_scaling;

/* Every rank must call each of these, and the sampler's prior must be the scaling's. */

/* Sets the prior from the speech as it was recorded. */
bool sfe_scaling_fit_prior(sfe_input_scaling *scaling, const sfe_sampler *sampler,
                           const sfe_parallel_context *parallel, sfe_error *error);

/* Once the prior is set, sets the rest from the sampler's first rounds. */
bool sfe_scaling_fit(sfe_input_scaling *scaling, sfe_arena *arena, sfe_sampler *sampler,
                     const sfe_parallel_context *parallel, sfe_error *error);
