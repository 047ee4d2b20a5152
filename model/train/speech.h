/* Turns a corpus into training examples, normalised exactly as a stream would normalise them. */
#pragma once

#include "dsp/cmvn.h"
#include "dsp/normaliser.h"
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

/* Uses up a new normaliser, to replace a recording's statics with the encoder's input. There must
 * be room on each side of them for the front end's context frames. */
bool sfe_speech_normalise(sfe_normaliser normaliser, float *statics, size_t frames,
                          sfe_error *error);
