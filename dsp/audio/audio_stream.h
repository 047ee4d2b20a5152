/* Audio bytes in, cut anywhere; mono samples out, at 16-bit scale and a given rate.
 * One thread at a time. After a failure it can only be freed. */
#pragma once

#include "dsp/audio/decoder.h"
#include "dsp/audio/resampler.h"

typedef struct {
    sfe_buffer samples; /* floats; the owner drops those that it has used */
    bool is_complete;   /* no more samples will come */

    sfe_decoder *decoder;
    sfe_resampler *resampler; /* NULL unless the audio is known to need one */
    int rate;                 /* Hz, of the samples */
    sfe_soxr_recipe recipe;
    bool strict_rate, is_rate_known, is_finished;
    sfe_error warning;
} sfe_audio_stream;

/* Fills a zeroed stream, which the caller frees whatever the outcome. */
bool sfe_audio_stream_open(sfe_audio_stream *stream, const sfe_audio_options *options, int rate,
                           sfe_soxr_recipe recipe, sfe_error *error);
void sfe_audio_stream_free(sfe_audio_stream *stream);

/* Copies the bytes. */
bool sfe_audio_stream_push(sfe_audio_stream *stream, const void *bytes, size_t size,
                           sfe_error *error);
bool sfe_audio_stream_finish(sfe_audio_stream *stream, sfe_error *error);

/* Decodes until it holds `wanted` samples, or has run out of bytes. */
bool sfe_audio_stream_fill(sfe_audio_stream *stream, size_t wanted, sfe_error *error);

static inline size_t sfe_audio_stream_held(const sfe_audio_stream *stream) {
    return sfe_buffer_size(&stream->samples) / sizeof(float);
}

/* The most audio, in seconds, that resampling holds back. */
bool sfe_audio_stream_lag(const sfe_audio_stream *stream, double *seconds, sfe_error *error);

/* About how many bytes it holds, with room for a push of 64 KiB. */
size_t sfe_audio_stream_memory(const sfe_audio_stream *stream);

/* Takes the next warning, if there is one. */
bool sfe_audio_stream_warning(sfe_audio_stream *stream, sfe_error *warning);
