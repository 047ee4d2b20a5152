#include "dsp/cmvn.h"

#include <math.h>

/* Keeps digital silence, whose variance is rounding noise, from being blown up. */
static const double least_variance = 1e-4;

void sfe_cmvn_count(sfe_cmvn_stats *stats, const float *statics, size_t frames, size_t cepstra) {
    for (size_t t = 0; t < frames; t++, statics += cepstra) {
        for (size_t k = 0; k < cepstra; k++) {
            stats->sums[k] += statics[k];
            stats->squares[k] += (double)statics[k] * statics[k];
        }
    }
    stats->frames += (double)frames;
}

void sfe_cmvn_add(sfe_cmvn_stats *stats, const sfe_cmvn_stats *more) {
    for (size_t k = 0; k < SFE_MAX_CEPSTRA; k++) {
        stats->sums[k] += more->sums[k];
        stats->squares[k] += more->squares[k];
    }
    stats->frames += more->frames;
}

sfe_cmvn sfe_cmvn_causal(const float *prior, size_t cepstra, size_t memory) {
    sfe_cmvn cmvn = {.cepstra = cepstra, .forgetting = 1 / (double)memory};
    for (size_t k = 0; k < cepstra; k++) {
        cmvn.mean[k] = prior[k];
        cmvn.gain[k] = 1;
    }
    return cmvn;
}

sfe_cmvn sfe_cmvn_fixed(const sfe_cmvn_stats *stats, size_t cepstra) {
    sfe_cmvn cmvn = {.cepstra = cepstra};
    for (size_t k = 0; k < cepstra; k++) {
        cmvn.mean[k] = stats->sums[k] / stats->frames;
        const double variance = stats->squares[k] / stats->frames - cmvn.mean[k] * cmvn.mean[k];
        cmvn.gain[k] = 1 / sqrt(fmax(variance, least_variance));
    }
    return cmvn;
}

void sfe_cmvn_apply(sfe_cmvn *cmvn, float *statics, size_t frames) {
    for (size_t t = 0; t < frames; t++, statics += cmvn->cepstra) {
        for (size_t k = 0; k < cmvn->cepstra; k++) {
            double offset = statics[k] - cmvn->mean[k];
            /* On constant input the offset would decay into denormal numbers, which are slow. */
            offset = fabs(offset) < 1e-12 ? 0 : offset;
            cmvn->mean[k] += cmvn->forgetting * offset;
            statics[k] = (float)(offset * cmvn->gain[k]);
        }
    }
}
