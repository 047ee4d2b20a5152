/* Turns one recording's statics into the encoder's input: a front end's CMVN, then the context of
 * its window. Serving and training both use it. One thread at a time. */
#pragma once

#include "dsp/cmvn.h"
#include "dsp/context_buffer.h"

typedef struct {
    sfe_context_buffer output;
    sfe_cmvn cmvn;      /* all zero while there is none to apply */
    bool waits_for_end; /* for the recording's own statistics; no output is ready until then */
} sfe_normaliser;

/* Causal CMVN starts from `prior`, which is borrowed. Speaker and utterance CMVN use `stats`, or
 * the recording's own if that is NULL. The caller frees the output. */
sfe_normaliser sfe_normaliser_make(const sfe_frontend *frontend, const float *prior,
                                   const sfe_cmvn_stats *stats);

/* May overwrite the statics. */
bool sfe_normaliser_push(sfe_normaliser *normaliser, float *statics, size_t frames,
                         sfe_error *error);
bool sfe_normaliser_finish(sfe_normaliser *normaliser, sfe_error *error);
