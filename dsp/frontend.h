/* The settings that decide the numbers before the encoder. */
#pragma once

#include "common/settings.h"
#include "dsp/audio/resampler.h"

enum {
    SFE_MAX_FRAME_LENGTH = 2048,
    SFE_MAX_BANDS = 128,
    SFE_MAX_CEPSTRA = 64,
    SFE_DELTA_CONTEXT = 4, /* frames on each side that a second delta reads */
};

typedef enum { SFE_CMVN_NONE, SFE_CMVN_CAUSAL, SFE_CMVN_UTTERANCE, SFE_CMVN_SPEAKER } sfe_cmvn_mode;

typedef struct {
    size_t rate;         /* Hz */
    size_t frame_length; /* samples */
    size_t frame_shift;  /* samples */
    size_t bands;        /* mel filters */
    size_t cepstra;      /* static values in a frame */
    size_t context;      /* frames on each side of a window's centre */
    size_t resampler;    /* an sfe_soxr_recipe */
    size_t cmvn;         /* an sfe_cmvn_mode */
    size_t cmvn_memory;  /* the causal mean's time constant, in frames */
    size_t noise_floor;  /* RMS, at 16-bit scale, of white noise added to the encoder's bands */

    /* A stream may choose these too, and a model always has the defaults. */
    double low_hz;           /* where the mel filters start */
    double high_hz;          /* where they end; 0 or less counts from half the rate */
    size_t has_c0;           /* the first static is the DCT's own, and not the log energy */
    size_t fbank_has_energy; /* the log energy comes before the bands */
} sfe_frontend;

/* Kaldi's defaults at 16 kHz, and 11-frame windows. */
sfe_frontend sfe_frontend_defaults(void);

/* Fails unless the settings fit each other. */
bool sfe_frontend_check(const sfe_frontend *frontend, sfe_error *error);

/* In the fixed order of a model's id. One with no default may be absent from a model. */
extern const sfe_setting sfe_frontend_settings[];

/* The frames that are centred before that time. */
size_t sfe_frontend_frames_before(const sfe_frontend *frontend, double seconds);

static inline double sfe_frontend_top_hz(const sfe_frontend *frontend) {
    return frontend->high_hz > 0 ? frontend->high_hz
                                 : (double)frontend->rate / 2 + frontend->high_hz;
}

/* The time from one frame to the next. */
static inline double sfe_frontend_period(const sfe_frontend *frontend) {
    return (double)frontend->frame_shift / (double)frontend->rate;
}

/* Frames of statics on each side that one window depends on: 9 by default. */
static inline size_t sfe_frontend_context_frames(const sfe_frontend *frontend) {
    return frontend->context + SFE_DELTA_CONTEXT;
}

/* Values in the run of statics that one window depends on: 247 by default. */
static inline size_t sfe_frontend_span(const sfe_frontend *frontend) {
    return (2 * sfe_frontend_context_frames(frontend) + 1) * frontend->cepstra;
}

/* Values in one window of statics, deltas and second deltas: 429 by default. */
static inline size_t sfe_frontend_window(const sfe_frontend *frontend) {
    return (2 * frontend->context + 1) * 3 * frontend->cepstra;
}
