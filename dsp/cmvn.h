/* Cepstral mean and variance normalisation of rows of statics. Nothing here owns memory. */
#ifndef SFE_DSP_CMVN_H
#define SFE_DSP_CMVN_H

#include "dsp/frontend.h"

/* Kaldi's statistics. All zero is no frames. */
typedef struct {
    double frames;
    double sums[SFE_MAX_CEPSTRA], squares[SFE_MAX_CEPSTRA];
} sfe_cmvn_stats;

void sfe_cmvn_count(sfe_cmvn_stats *stats, const float *statics, size_t frames, size_t cepstra);
void sfe_cmvn_add(sfe_cmvn_stats *stats, const sfe_cmvn_stats *more);

/* Subtracts a mean and multiplies by a gain. One thread at a time. */
typedef struct {
    size_t cepstra;
    double forgetting; /* how far each frame moves the mean towards itself */
    double mean[SFE_MAX_CEPSTRA], gain[SFE_MAX_CEPSTRA];
} sfe_cmvn;

/* Subtracts a running mean that starts at `prior`, with a time constant of `memory` frames. */
sfe_cmvn sfe_cmvn_causal(const float *prior, size_t cepstra, size_t memory);

/* Gives zero mean and unit variance to frames that have these statistics, of at least one frame. */
sfe_cmvn sfe_cmvn_fixed(const sfe_cmvn_stats *stats, size_t cepstra);

/* Normalises the next frames in place. */
void sfe_cmvn_apply(sfe_cmvn *cmvn, float *statics, size_t frames);

#endif
