#include "dsp/cmvn.h"

#include <math.h>

/* Keeps digital silence, whose variance is rounding noise, from being blown up. */
static const double min_variance = 1e-4;
/* Digital silence is far outside what any model or classifier has learned from, so causal CMVN
 * gives it the log energy of an ordinary background: 26 dB under the mean. */
static const float silence_energy = -6;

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

void sfe_cmvn_count_speech(sfe_cmvn_stats *stats, const float *statics, size_t frames,
                           const sfe_frontend *frontend) {
    const size_t cepstra = frontend->cepstra;
    sfe_pause_detector pauses = sfe_pause_detector_make(frontend);
    size_t next = 0; /* the first frame that is neither counted nor passed over */
    for (size_t end = 1; end <= frames; end++) {
        sfe_pause_detector_push(&pauses, statics + (end - 1) * cepstra);
        if (!pauses.in_pause && end < frames)
            continue;
        const size_t paused = pauses.in_pause ? SFE_PAUSE_BLOCKS * pauses.block_frames : 0;
        for (size_t t = next; t + paused < end; t++)
            if (!sfe_is_digital_silence(statics + t * cepstra))
                sfe_cmvn_count(stats, statics + t * cepstra, 1, cepstra);
        next = end;
    }
}

sfe_cmvn sfe_cmvn_causal(const float *prior, const sfe_frontend *frontend) {
    sfe_cmvn cmvn = {.cepstra = frontend->cepstra,
                     .forgetting = 1 / (double)frontend->cmvn_memory,
                     .pauses = sfe_pause_detector_make(frontend),
                     .prior = prior};
    for (size_t k = 0; k < cmvn.cepstra; k++) {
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
        cmvn.gain[k] = 1 / sqrt(fmax(variance, min_variance));
    }
    return cmvn;
}

static void normalise_frame(sfe_cmvn *cmvn, double forgetting, float *statics) {
    for (size_t k = 0; k < cmvn->cepstra; k++) {
        double offset = statics[k] - cmvn->mean[k];
        /* On constant input the offset would decay into denormal numbers, which are slow. */
        offset = fabs(offset) < 1e-12 ? 0 : offset;
        cmvn->mean[k] += forgetting * offset;
        statics[k] = (float)(offset * cmvn->gain[k]);
    }
}

/* Gives the mean of a recording that began a few blocks ago. The end of a pause is found that late,
 * so the speech after it is normalised as if it were a recording of its own. */
static void restart_mean(sfe_cmvn *cmvn) {
    enum { LEAD_BLOCKS = 4 };
    const double step = 1 - pow(1 - cmvn->forgetting, (double)cmvn->pauses.block_frames);
    for (size_t k = 0; k < cmvn->cepstra; k++)
        cmvn->mean[k] = cmvn->prior[k];
    for (size_t i = 1; i <= LEAD_BLOCKS; i++) {
        const float *block = sfe_pause_block(&cmvn->pauses, LEAD_BLOCKS - i);
        if (sfe_is_digital_silence(block))
            continue;
        for (size_t k = 0; k < cmvn->pauses.cepstra; k++)
            cmvn->mean[k] += step * (block[k] - cmvn->mean[k]);
    }
}

static void normalise_causally(sfe_cmvn *cmvn, float *statics) {
    const bool is_silence = sfe_is_digital_silence(statics);
    const bool was_in_pause = cmvn->pauses.in_pause;
    const bool ends_block = sfe_pause_detector_push(&cmvn->pauses, statics);
    normalise_frame(cmvn, is_silence || was_in_pause ? 0 : cmvn->forgetting, statics);
    if (is_silence)
        statics[0] = silence_energy;
    if (ends_block && (was_in_pause || cmvn->pauses.in_pause))
        restart_mean(cmvn);
}

void sfe_cmvn_apply(sfe_cmvn *cmvn, float *statics, size_t frames) {
    for (size_t t = 0; t < frames; t++, statics += cmvn->cepstra) {
        if (cmvn->forgetting > 0)
            normalise_causally(cmvn, statics);
        else
            normalise_frame(cmvn, 0, statics);
    }
}
