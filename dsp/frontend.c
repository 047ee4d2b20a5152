#include "dsp/frontend.h"

#include <math.h>

static const char *const cmvn_names[] = {"none", "causal", "utterance", "speaker", NULL};

const sfe_setting sfe_frontend_settings[] = {
    {"rate", "HZ", "the model's sample rate", "16000",
     SFE_INTEGER(sfe_frontend, rate, 4000, 48000)},
    {"frame_length", "N", "in samples; the default scales with the rate", "400",
     SFE_INTEGER(sfe_frontend, frame_length, 32, SFE_MAX_FRAME_LENGTH)},
    {"frame_shift", "N", "in samples; the default scales with the rate", "160",
     SFE_INTEGER(sfe_frontend, frame_shift, 8, SFE_MAX_FRAME_LENGTH)},
    {"bands", "N", "mel filters", "23", SFE_INTEGER(sfe_frontend, bands, 3, SFE_MAX_BANDS)},
    {"cepstra", "N", "statics in a frame", "13",
     SFE_INTEGER(sfe_frontend, cepstra, 1, SFE_MAX_CEPSTRA)},
    {"context", "N", "frames on each side of a window's centre", "5",
     SFE_INTEGER(sfe_frontend, context, 0, 20)},
    {"resampler", "NAME", "for audio at another rate", "soxr-hq",
     SFE_CHOICE(sfe_frontend, resampler, sfe_soxr_recipe_names)},
    {"cmvn", "MODE", "cepstral normalisation", "none", SFE_CHOICE(sfe_frontend, cmvn, cmvn_names)},
    {"cmvn_memory", "N", "the time constant of causal CMVN, in frames", "200",
     SFE_INTEGER(sfe_frontend, cmvn_memory, 2, 1000000)},
    {"noise_floor", "RMS", "of white noise that is added to the encoder's mel energies",
     SFE_INTEGER(sfe_frontend, noise_floor, 0, 1000)},
    {0},
};

sfe_frontend sfe_frontend_defaults(void) {
    sfe_frontend frontend = {.low_hz = 20};
    sfe_settings_init(sfe_frontend_settings, &frontend);
    return frontend;
}

bool sfe_frontend_check(const sfe_frontend *frontend, sfe_error *error) {
    if (frontend->cepstra > frontend->bands)
        return sfe_fail(error, SFE_E_OPTION, "%zu cepstra need at least as many bands, not %zu",
                        frontend->cepstra, frontend->bands);
    if (frontend->frame_length < 32 || frontend->frame_length > SFE_MAX_FRAME_LENGTH ||
        frontend->frame_shift == 0)
        return sfe_fail(error, SFE_E_OPTION,
                        "at %zu Hz a frame has %zu samples, and must have 32 to %d", frontend->rate,
                        frontend->frame_length, SFE_MAX_FRAME_LENGTH);
    if (frontend->frame_shift > frontend->frame_length)
        return sfe_fail(error, SFE_E_OPTION,
                        "a frame shift of %zu samples is longer than the frame of %zu",
                        frontend->frame_shift, frontend->frame_length);
    const double top_hz = sfe_frontend_top_hz(frontend);
    if (frontend->low_hz < 0 || frontend->low_hz >= top_hz || 2 * top_hz > (double)frontend->rate)
        return sfe_fail(error, SFE_E_OPTION,
                        "the bands cannot run from a low-freq of %g Hz to a high-freq of %g; they "
                        "lie between 0 and half the rate of %zu Hz",
                        frontend->low_hz, top_hz, frontend->rate);
    return true;
}

size_t sfe_frontend_frames_before(const sfe_frontend *frontend, double seconds) {
    const double samples = round(seconds * (double)frontend->rate);
    const double half = (double)frontend->frame_length / 2;
    return (size_t)fmax(ceil((samples - half) / (double)frontend->frame_shift), 0);
}
