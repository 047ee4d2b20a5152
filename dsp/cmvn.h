/* Cepstral mean and variance normalisation of rows of statics. Nothing here owns memory. */
#pragma once

#include "dsp/pause.h"

/* Kaldi's statistics. All zero is no frames. */
typedef struct {
    double frames;
    double sums[SFE_MAX_CEPSTRA], squares[SFE_MAX_CEPSTRA];
} sfe_cmvn_stats;

void sfe_cmvn_count(sfe_cmvn_stats *stats, const float *statics, size_t frames, size_t cepstra);
void sfe_cmvn_add(sfe_cmvn_stats *stats, const sfe_cmvn_stats *more);

/* Counts only the frames of one recording that lie outside long pauses and digital silence. */
void sfe_cmvn_count_speech(sfe_cmvn_stats *stats, const float *statics, size_t frames,
                           const sfe_frontend *frontend);

/* Subtracts a mean and multiplies by a gain. One thread at a time. */
typedef struct {
    size_t cepstra;
    double mean[SFE_MAX_CEPSTRA], gain[SFE_MAX_CEPSTRA];

    /* For a causal mean: */
    double forgetting; /* how far each frame moves the mean towards itself; 0 for a fixed one */
    sfe_pause_detector pauses;
    const float *prior;
} sfe_cmvn;

/* Subtracts a running mean that starts at `prior`, and starts there again after each long pause.
 * `prior` is borrowed. */
sfe_cmvn sfe_cmvn_causal(const float *prior, const sfe_frontend *frontend);

/* Gives zero mean and unit variance to frames that have these statistics, of at least one frame. */
sfe_cmvn sfe_cmvn_fixed(const sfe_cmvn_stats *stats, size_t cepstra);

/* Normalises the next frames in place. */
void sfe_cmvn_apply(sfe_cmvn *cmvn, float *statics, size_t frames);
