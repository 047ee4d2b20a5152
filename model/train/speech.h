/* Turns a corpus into training examples, normalised exactly as a stream would normalise them. */
#pragma once

#include "model/corpus/corpus.h"
#include "model/stream/options.h"
#include "model/train/examples.h"
#include "model/train/fingerprint.h"

/* Fills empty examples with this rank's share, and `mean` with the mean statics of the speech
 * before CMVN, over all ranks, and finishes an empty fingerprint. The caller frees the examples
 * whatever the outcome. */
bool sfe_speech_load(sfe_examples *examples, float mean[SFE_MAX_CEPSTRA],
                     sfe_fingerprint *fingerprint, const sfe_corpus *corpus,
                     const sfe_frontend *frontend, const sfe_options *audio,
                     const sfe_parallel_context *parallel, sfe_error *error);
