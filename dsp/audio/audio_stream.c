#include "dsp/audio/audio_stream.h"

enum { SAMPLES_AT_ONCE = 2048 };

static bool start_resampler(sfe_audio_stream *stream, sfe_error *error) {
    const int from = sfe_decoder_rate(stream->decoder), to = stream->rate;
    if (stream->is_rate_known || from == 0)
        return true;
    stream->is_rate_known = true;
    if (from == to)
        return true;
    if (stream->strict_rate)
        return sfe_fail(error, SFE_E_AUDIO,
                        "the audio is at %d Hz and the model at %d Hz, and strict-rate forbids "
                        "resampling",
                        from, to);
    if (from < to)
        sfe_error_set(&stream->warning, SFE_W_UPSAMPLED,
                      "upsampling from %d Hz to the model's %d Hz: the bands above %d Hz are empty",
                      from, to, from / 2);
    stream->resampler = sfe_resampler_open(from, to, stream->recipe, error);
    return stream->resampler != NULL;
}

bool sfe_audio_stream_open(sfe_audio_stream *stream, const sfe_audio_options *options, int rate,
                           sfe_soxr_recipe recipe, sfe_error *error) {
    stream->rate = rate;
    stream->recipe = recipe;
    stream->strict_rate = options->strict_rate;
    stream->decoder = sfe_decoder_open(options, error);
    if (!stream->decoder)
        return false;
    return start_resampler(stream, error);
}

void sfe_audio_stream_free(sfe_audio_stream *stream) {
    sfe_decoder_close(stream->decoder);
    sfe_resampler_close(stream->resampler);
    sfe_buffer_free(&stream->samples);
}

bool sfe_audio_stream_push(sfe_audio_stream *stream, const void *bytes, size_t size,
                           sfe_error *error) {
    if (stream->is_finished)
        return sfe_fail(error, SFE_E_OPTION, "audio after the end of the stream");
    if (!sfe_decoder_push(stream->decoder, bytes, size, error))
        return false;
    return start_resampler(stream, error);
}

bool sfe_audio_stream_finish(sfe_audio_stream *stream, sfe_error *error) {
    sfe_error cut = {0};
    if (!sfe_decoder_finish(stream->decoder, &cut, error))
        return false;
    if (cut.code && stream->warning.code)
        sfe_error_locate(&cut, "%s; also", stream->warning.text);
    if (cut.code)
        stream->warning = cut;
    stream->is_finished = true;
    return true;
}

/* NULL samples mark the end. */
static bool append(sfe_audio_stream *stream, const float *samples, size_t count, sfe_error *error) {
    if (stream->resampler)
        return sfe_resampler_run(stream->resampler, samples, count, &stream->samples, error);
    return sfe_buffer_append(&stream->samples, samples, count * sizeof *samples, error);
}

bool sfe_audio_stream_fill(sfe_audio_stream *stream, size_t wanted, sfe_error *error) {
    while (!stream->is_complete && sfe_audio_stream_held(stream) < wanted) {
        float samples[SAMPLES_AT_ONCE];
        size_t count;
        if (!sfe_decoder_read(stream->decoder, samples, SAMPLES_AT_ONCE, &count, error))
            return false;
        if (count == 0 && !stream->is_finished)
            return true;
        stream->is_complete = count == 0;
        if (!append(stream, count ? samples : NULL, count, error))
            return false;
    }
    return true;
}

bool sfe_audio_stream_lag(const sfe_audio_stream *stream, double *seconds, sfe_error *error) {
    *seconds = 0;
    if (!stream->resampler)
        return true;
    return sfe_resampler_lag(sfe_decoder_rate(stream->decoder), stream->rate, stream->recipe,
                             seconds, error);
}

bool sfe_audio_stream_warning(sfe_audio_stream *stream, sfe_error *warning) {
    if (stream->warning.code == SFE_OK)
        return false;
    *warning = stream->warning;
    stream->warning.code = SFE_OK;
    return true;
}

size_t sfe_audio_stream_memory(const sfe_audio_stream *stream) {
    enum { DECODER_BYTES = 96 << 10 };
    const size_t resampler =
        stream->resampler
            ? sfe_resampler_memory(sfe_decoder_rate(stream->decoder), stream->rate, stream->recipe)
            : 0;
    return DECODER_BYTES + resampler + stream->samples.capacity;
}
