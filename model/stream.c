#include "model/stream.h"

#include "dsp/deltas.h"
#include "dsp/simd.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { SAMPLES_AT_ONCE = 2048 };

struct sfe_stream {
    const sfe_model *model;
    sfe_options options;
    size_t width;
    size_t context_frames; /* frames on each side that a row reads */

    sfe_decoder *decoder;
    bool rate_known;
    sfe_resampler *resampler;
    sfe_buffer samples; /* from the start of the next frame to be made */

    /* Statics from `context_frames` frames before the next row to be pulled, with the first and
     * last frame repeated beyond the ends. Each is kept only if a stage reads it. */
    sfe_buffer plain, normalised;
    bool keeps_plain, keeps_normalised;
    sfe_cmvn cmvn;
    bool waits_for_end; /* for the utterance's own statistics, which gather in options.speaker */

    uint64_t made, pulled; /* frames */
    bool finished;         /* no more bytes will come */
    bool complete;         /* no more frames will come */
    sfe_error warning;
};

static size_t frame_bytes(const sfe_stream *stream) {
    return stream->model->frontend.cepstra * sizeof(float);
}

static bool begin_cmvn(sfe_stream *stream, sfe_error *error) {
    const sfe_frontend *frontend = &stream->model->frontend;
    const sfe_options *options = &stream->options;
    if (options->speaker.frames > 0) {
        if (frontend->cmvn != SFE_CMVN_SPEAKER && frontend->cmvn != SFE_CMVN_UTTERANCE)
            return sfe_fail(error, SFE_E_OPTION,
                            "cmvn-stats are only for a model with speaker or utterance CMVN");
        if (options->speaker_cepstra != frontend->cepstra)
            return sfe_fail(error, SFE_E_OPTION, "cmvn-stats are of %zu cepstra; the model has %zu",
                            options->speaker_cepstra, frontend->cepstra);
        stream->cmvn = sfe_cmvn_fixed(&options->speaker, frontend->cepstra);
    } else if (frontend->cmvn == SFE_CMVN_SPEAKER) {
        return sfe_fail(error, SFE_E_OPTION,
                        "the model uses speaker CMVN, which cannot stream without the speaker's "
                        "statistics; give them as cmvn-stats");
    } else if (frontend->cmvn == SFE_CMVN_CAUSAL) {
        stream->cmvn = sfe_cmvn_causal(stream->model->cmvn_prior, frontend);
    } else {
        stream->waits_for_end = frontend->cmvn == SFE_CMVN_UTTERANCE;
    }
    return true;
}

static bool notice_rate(sfe_stream *stream, sfe_error *error) {
    const sfe_frontend *frontend = &stream->model->frontend;
    const int from = sfe_decoder_rate(stream->decoder), to = (int)frontend->rate;
    if (stream->rate_known || from == 0)
        return true;
    stream->rate_known = true;
    if (from == to)
        return true;
    if (stream->options.strict_rate)
        return sfe_fail(error, SFE_E_AUDIO,
                        "the audio is at %d Hz and the model at %d Hz, and strict-rate forbids "
                        "resampling",
                        from, to);
    if (from < to)
        sfe_error_set(&stream->warning, SFE_W_UPSAMPLED,
                      "upsampling from %d Hz to the model's %d Hz: the bands above %d Hz are empty",
                      from, to, from / 2);
    stream->resampler = sfe_resampler_open(from, to, (sfe_soxr_recipe)frontend->resampler, error);
    return stream->resampler != NULL;
}

static bool begin(sfe_stream *stream, sfe_error *error) {
    const sfe_options *options = &stream->options;
    if (!stream->model->mfcc)
        return sfe_fail(error, SFE_E_MODEL, "the model takes rows of a matrix, not audio");
    stream->width = sfe_options_width(options, stream->model);
    stream->keeps_normalised = sfe_options_want(options, SFE_STAGE_FEATURES);
    stream->keeps_plain = !stream->keeps_normalised || options->stage_count > 1;
    if (stream->keeps_normalised)
        stream->context_frames = sfe_frontend_context_frames(&stream->model->frontend);
    else if (sfe_options_want(options, SFE_STAGE_DELTAS))
        stream->context_frames = SFE_DELTA_CONTEXT;
    if (stream->keeps_normalised && !begin_cmvn(stream, error))
        return false;
    stream->decoder = sfe_decoder_open(&options->audio, error);
    return stream->decoder && notice_rate(stream, error);
}

sfe_stream *sfe_stream_new(const sfe_model *model, const sfe_options *options, sfe_error *error) {
    sfe_stream *stream = sfe_allocated(calloc(1, sizeof *stream), error);
    if (!stream)
        return NULL;
    stream->model = model;
    stream->options = *options;
    if (begin(stream, error))
        return stream;
    sfe_stream_free(stream);
    return NULL;
}

void sfe_stream_free(sfe_stream *stream) {
    if (!stream)
        return;
    sfe_decoder_close(stream->decoder);
    sfe_resampler_close(stream->resampler);
    sfe_buffer_free(&stream->samples);
    sfe_buffer_free(&stream->plain);
    sfe_buffer_free(&stream->normalised);
    free(stream);
}

size_t sfe_stream_width(const sfe_stream *stream) {
    return stream->width;
}

bool sfe_stream_resamples(const sfe_stream *stream) {
    return stream->resampler != NULL;
}

bool sfe_stream_look_ahead(const sfe_stream *stream, double *seconds, sfe_error *error) {
    const sfe_frontend *frontend = &stream->model->frontend;
    double lag = stream->waits_for_end ? INFINITY : 0;
    if (stream->resampler && !stream->waits_for_end &&
        !sfe_resampler_lag(sfe_decoder_rate(stream->decoder), (int)frontend->rate,
                           (sfe_soxr_recipe)frontend->resampler, &lag, error))
        return false;
    *seconds =
        lag + (double)(stream->context_frames * frontend->frame_shift) / (double)frontend->rate;
    return true;
}

bool sfe_stream_push(sfe_stream *stream, const void *bytes, size_t size, sfe_error *error) {
    if (stream->finished)
        return sfe_fail(error, SFE_E_OPTION, "audio after the end of the stream");
    return sfe_decoder_push(stream->decoder, bytes, size, error) && notice_rate(stream, error);
}

bool sfe_stream_finish(sfe_stream *stream, sfe_error *error) {
    sfe_error cut = {0};
    if (!sfe_decoder_finish(stream->decoder, &cut, error))
        return false;
    if (cut.code && stream->warning.code) /* the one about the rate has not been taken */
        sfe_error_locate(&cut, "%s; also", stream->warning.text);
    if (cut.code)
        stream->warning = cut;
    stream->finished = true;
    return true;
}

bool sfe_stream_warning(sfe_stream *stream, sfe_error *warning) {
    if (stream->warning.code == SFE_OK)
        return false;
    *warning = stream->warning;
    stream->warning.code = SFE_OK;
    return true;
}

static bool repeat(const sfe_stream *stream, sfe_buffer *statics, const void *frame,
                   sfe_error *error) {
    float copy[SFE_MAX_CEPSTRA]; /* `frame` may lie in the buffer, which may move */
    memcpy(copy, frame, frame_bytes(stream));
    for (size_t i = 0; i < stream->context_frames; i++)
        if (!sfe_buffer_append(statics, copy, frame_bytes(stream), error))
            return false;
    return true;
}

static bool keep(const sfe_stream *stream, sfe_buffer *statics, const float *frames, size_t count,
                 sfe_error *error) {
    return (stream->made > 0 || repeat(stream, statics, frames, error)) &&
           sfe_buffer_append(statics, frames, count * frame_bytes(stream), error);
}

static bool keep_frames(sfe_stream *stream, float *frames, size_t count, sfe_error *error) {
    const sfe_frontend *frontend = &stream->model->frontend;
    if (stream->keeps_plain && !keep(stream, &stream->plain, frames, count, error))
        return false;
    if (stream->waits_for_end) {
        const uint64_t limit = stream->options.max_held_frames;
        if (stream->made + count > limit)
            return sfe_fail(error, SFE_E_LIMIT,
                            "the model uses utterance CMVN, which holds the whole recording, and "
                            "this one is over the utterance length limit of %" PRIu64 " s",
                            limit * frontend->frame_shift / frontend->rate);
        sfe_cmvn_count(&stream->options.speaker, frames, count, frontend->cepstra);
    } else if (stream->cmvn.cepstra) {
        sfe_cmvn_apply(&stream->cmvn, frames, count);
    }
    if (stream->keeps_normalised && !keep(stream, &stream->normalised, frames, count, error))
        return false;
    stream->made += count;
    return true;
}

static bool make_frames(sfe_stream *stream, sfe_error *error) {
    enum { FRAMES_AT_ONCE = 16 };
    const sfe_frontend *frontend = &stream->model->frontend;
    size_t held;
    while ((held = sfe_buffer_size(&stream->samples) / sizeof(float)) >= frontend->frame_length) {
        const size_t count =
            sfe_min(FRAMES_AT_ONCE, (held - frontend->frame_length) / frontend->frame_shift + 1);
        float frames[FRAMES_AT_ONCE * SFE_MAX_CEPSTRA];
        sfe_mfcc_run(stream->model->mfcc, sfe_buffer_data(&stream->samples), count, frames);
        sfe_buffer_drop(&stream->samples, count * frontend->frame_shift * sizeof(float));
        if (!keep_frames(stream, frames, count, error))
            return false;
    }
    return true;
}

static bool extend_end(const sfe_stream *stream, sfe_buffer *statics, sfe_error *error) {
    const size_t size = sfe_buffer_size(statics);
    return size == 0 ||
           repeat(stream, statics, (char *)sfe_buffer_data(statics) + size - frame_bytes(stream),
                  error);
}

static bool complete(sfe_stream *stream, sfe_error *error) {
    if (stream->resampler &&
        !(sfe_resampler_run(stream->resampler, NULL, 0, &stream->samples, error) &&
          make_frames(stream, error)))
        return false;
    if (stream->waits_for_end && stream->made > 0) {
        stream->cmvn = sfe_cmvn_fixed(&stream->options.speaker, stream->model->frontend.cepstra);
        sfe_cmvn_apply(&stream->cmvn, sfe_buffer_data(&stream->normalised),
                       stream->context_frames + stream->made);
    }
    stream->complete = true;
    return extend_end(stream, &stream->plain, error) &&
           extend_end(stream, &stream->normalised, error);
}

static uint64_t rows_ready(const sfe_stream *stream) {
    if (stream->complete)
        return stream->made - stream->pulled;
    if (stream->waits_for_end || stream->made < stream->context_frames)
        return 0;
    return stream->made - stream->context_frames - stream->pulled;
}

static bool make_ready(sfe_stream *stream, size_t wanted, sfe_error *error) {
    while (!stream->complete && rows_ready(stream) < wanted) {
        float samples[SAMPLES_AT_ONCE];
        size_t count;
        if (!sfe_decoder_read(stream->decoder, samples, SAMPLES_AT_ONCE, &count, error))
            return false;
        if (count == 0)
            return !stream->finished || complete(stream, error);
        const bool taken =
            stream->resampler
                ? sfe_resampler_run(stream->resampler, samples, count, &stream->samples, error)
                : sfe_buffer_append(&stream->samples, samples, count * sizeof *samples, error);
        if (!taken || !make_frames(stream, error))
            return false;
    }
    return true;
}

static bool write_stage(const sfe_stream *stream, sfe_stage stage, float *out, size_t count,
                        sfe_error *error) {
    const size_t cepstra = stream->model->frontend.cepstra;
    if (stage == SFE_STAGE_FEATURES) {
        const sfe_batch batch = {stream->pulled, count, sfe_buffer_data(&stream->normalised),
                                 cepstra,        out,   stream->width};
        return sfe_encode(stream->model, stream->options.form, &batch, error);
    }
    const float *statics =
        (const float *)sfe_buffer_data(&stream->plain) + stream->context_frames * cepstra;
    for (size_t t = 0; t < count; t++, statics += cepstra, out += stream->width) {
        if (stage == SFE_STAGE_DELTAS)
            sfe_deltas(statics, cepstra, out);
        else
            memcpy(out, statics, frame_bytes(stream));
    }
    return true;
}

bool sfe_stream_pull(sfe_stream *stream, float *rows, size_t room, size_t *count,
                     sfe_error *error) {
    *count = 0;
    if (!make_ready(stream, room, error))
        return false;
    const size_t n = sfe_min(rows_ready(stream), room);
    for (size_t i = 0; n > 0 && i < stream->options.stage_count; i++) {
        if (!write_stage(stream, stream->options.stages[i], rows, n, error))
            return false;
        rows += sfe_stage_width(&stream->options, stream->model, stream->options.stages[i]);
    }
    sfe_buffer_drop(&stream->plain, stream->keeps_plain ? n * frame_bytes(stream) : 0);
    sfe_buffer_drop(&stream->normalised, stream->keeps_normalised ? n * frame_bytes(stream) : 0);
    if (n < room)
        sfe_buffer_trim(&stream->samples);
    stream->pulled += n;
    *count = n;
    return true;
}
