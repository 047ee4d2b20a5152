#include "dsp/normaliser.h"

sfe_normaliser sfe_normaliser_make(const sfe_frontend *frontend, const float *prior,
                                   const sfe_cmvn_stats *stats) {
    sfe_normaliser normaliser = {
        .output = {.width = frontend->cepstra, .context = sfe_frontend_context_frames(frontend)}};
    if (frontend->cmvn == SFE_CMVN_NONE)
        return normaliser;
    if (frontend->cmvn == SFE_CMVN_CAUSAL)
        normaliser.cmvn = sfe_cmvn_causal(prior, frontend);
    else if (stats)
        normaliser.cmvn = sfe_cmvn_fixed(stats, frontend->cepstra);
    else
        normaliser.waits_for_end = true;
    return normaliser;
}

bool sfe_normaliser_push(sfe_normaliser *normaliser, float *statics, size_t frames,
                         sfe_error *error) {
    if (normaliser->cmvn.cepstra)
        sfe_cmvn_apply(&normaliser->cmvn, statics, frames);
    return sfe_context_push(&normaliser->output, statics, frames, error);
}

bool sfe_normaliser_finish(sfe_normaliser *normaliser, sfe_error *error) {
    sfe_context_buffer *output = &normaliser->output;
    if (!sfe_context_finish(output, error))
        return false;
    if (normaliser->waits_for_end && sfe_context_ready(output) > 0) {
        float *frames = sfe_context_data(output);
        sfe_cmvn_stats stats = {0};
        sfe_cmvn_count(&stats, frames + output->context * output->width, sfe_context_ready(output),
                       output->width);
        normaliser->cmvn = sfe_cmvn_fixed(&stats, output->width);
        sfe_cmvn_apply(&normaliser->cmvn, frames, sfe_context_held(output));
    }
    normaliser->waits_for_end = false;
    return true;
}
