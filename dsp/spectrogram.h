/* A wide-band spectrogram, for pictures. Safe on any thread. */
#pragma once

#include "dsp/audio/decoder.h"
#include "dsp/audio/source.h"

enum { SFE_SPECTROGRAM_BINS = 256 };

typedef struct {
    double seconds;
    double top_hz;       /* of the last bin */
    sfe_buffer decibels; /* floats: a row of bins for each 2 ms */
} sfe_spectrogram;

/* Reads the source to its end, resampled to `rate`. The caller frees the decibels
 * whatever the outcome. */
bool sfe_spectrogram_make(sfe_spectrogram *picture, sfe_source *source, sfe_audio_options audio,
                          int rate, sfe_error *error);
