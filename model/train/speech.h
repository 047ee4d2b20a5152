/* Turns a corpus into training examples, normalised exactly as a stream would normalise them. */
#pragma once

#include "dsp/cmvn.h"
#include "model/train/recipe.h"

/* Fills empty examples with this rank's share, and `prior` as sfe_speech_prior does. The caller
 * frees the examples whatever the outcome. */
bool sfe_speech_load(sfe_examples *examples, float prior[SFE_MAX_CEPSTRA],
                     char fingerprint[SFE_SHA256_TEXT_SIZE], const sfe_corpus *corpus,
                     const sfe_recipe *recipe, const sfe_parallel_context *parallel,
                     sfe_error *error);

/* Finds where causal CMVN starts: the mean statics of the speech of all ranks, or of all their
 * frames if those are only steady sound. Every rank must call it. */
bool sfe_speech_prior(float *prior, sfe_cmvn_stats speech, sfe_cmvn_stats all, size_t cepstra,
                      const sfe_parallel_context *parallel, sfe_error *error);
