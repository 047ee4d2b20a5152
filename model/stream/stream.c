/* Opening a stream, feeding it, and what can be asked of it. */
#include "model/stream/stream.h"

#include "model/bundled/bundled.h"
#include "model/stream/state.h"

#include <math.h>
#include <stdlib.h>

static bool open_head(sfe_stream *stream, sfe_error *error) {
    const sfe_model *model = stream->model;
    if (model->head.phones == 0)
        return sfe_fail(error, SFE_E_MODEL,
                        "the model has no phone head; use " SFE_DEFAULT_MODEL
                        ", or give it one with train --init");
    stream->states = SFE_PHONE_STATES * model->head.phones;
    return !sfe_options_decode(&stream->options) || sfe_stream_open_decoder(stream, error);
}

static bool open_encoder(sfe_stream *stream, sfe_error *error) {
    stream->encoded_width = sfe_encoder_width(stream->model, SFE_FORM_SIGNED);
    if (stream->model->history_size == 0)
        return true;
    stream->history = sfe_allocated(calloc(1, stream->model->history_size), error);
    return stream->history != NULL;
}

static bool open_own_frontend(sfe_stream *stream, sfe_error *error) {
    if (sfe_options_need(&stream->options, SFE_FROM_ENCODER))
        return sfe_fail(
            error, SFE_E_OPTION,
            "the model decides the front end of its features; bands, cepstra, low-freq, high-freq, "
            "use-energy and rate are for the stages fbank, mfcc and deltas");
    const sfe_frontend frontend = sfe_options_frontend(&stream->options, stream->model);
    stream->model = stream->own_model = sfe_model_make_frontend_only(&frontend, error);
    return stream->model != NULL;
}

static bool open_parts(sfe_stream *stream, sfe_error *error) {
    const sfe_options *options = &stream->options;
    if (!stream->model->mfcc)
        return sfe_fail(error, SFE_E_MODEL, "the model takes rows of a matrix, not audio");
    if (sfe_options_choose_frontend(options) && !open_own_frontend(stream, error))
        return false;
    if (options->max_delay_ms && !sfe_options_decode(options))
        return sfe_fail(error, SFE_E_OPTION, "max-delay is only for a stream of phones or onsets");
    if (sfe_options_need(options, SFE_FROM_HEAD) && !open_head(stream, error))
        return false;
    if (sfe_options_need(options, SFE_FROM_ENCODER) && !open_encoder(stream, error))
        return false;
    stream->width = sfe_options_width(options, stream->model);
    if (!sfe_front_open(&stream->front, stream->model, options, error))
        return false;
    if (options->max_delay_ms && stream->front.normaliser.waits_for_end)
        return sfe_fail(
            error, SFE_E_OPTION,
            "max-delay cannot be kept: the model's utterance CMVN waits for the end of the audio");
    return true;
}

sfe_stream *sfe_stream_new(const sfe_model *model, const sfe_options *options, sfe_error *error) {
    sfe_stream *stream = sfe_allocated(calloc(1, sizeof *stream), error);
    if (!stream)
        return NULL;
    stream->model = model;
    stream->options = *options;
    if (open_parts(stream, error))
        return stream;
    sfe_stream_free(stream);
    return NULL;
}

void sfe_stream_free(sfe_stream *stream) {
    if (!stream)
        return;
    sfe_front_free(&stream->front);
    free(stream->decoder);
    sfe_buffer_free(&stream->phones);
    sfe_buffer_free(&stream->onsets);
    sfe_model_free(stream->own_model);
    free(stream->encoded);
    free(stream->history);
    free(stream);
}

size_t sfe_stream_width(const sfe_stream *stream) {
    return stream->width;
}

const sfe_frontend *sfe_stream_frontend(const sfe_stream *stream) {
    return &stream->model->frontend;
}

const sfe_audio_stream *sfe_stream_audio(const sfe_stream *stream) {
    return &stream->front.audio;
}

bool sfe_stream_look_ahead(const sfe_stream *stream, double *seconds, sfe_error *error) {
    const sfe_front *front = &stream->front;
    const sfe_frontend *frontend = &front->model->frontend;
    const size_t context = sfe_max(front->statics.context, front->normaliser.output.context);
    double lag = INFINITY;
    if (!front->normaliser.waits_for_end && !sfe_audio_stream_lag(&front->audio, &lag, error))
        return false;
    *seconds = lag + (double)(context * frontend->frame_shift) / (double)frontend->rate;
    return true;
}

bool sfe_stream_push(sfe_stream *stream, const void *bytes, size_t size, sfe_error *error) {
    return sfe_audio_stream_push(&stream->front.audio, bytes, size, error);
}

bool sfe_stream_finish(sfe_stream *stream, sfe_error *error) {
    return sfe_audio_stream_finish(&stream->front.audio, error);
}

bool sfe_stream_warning(sfe_stream *stream, sfe_error *warning) {
    return sfe_audio_stream_warning(&stream->front.audio, warning);
}

size_t sfe_stream_memory(const sfe_stream *stream) {
    const sfe_front *front = &stream->front;
    const size_t own = stream->own_model ? sizeof(sfe_model) + sfe_mfcc_memory() : 0;
    const size_t history = stream->history ? stream->model->history_size : 0;
    const size_t decoder = stream->decoder ? sfe_phone_decoder_memory(stream->decoder) : 0;
    const size_t decoded = stream->phones.capacity + stream->onsets.capacity;
    return sizeof *stream + own + history + decoder + decoded +
           sfe_audio_stream_memory(&front->audio) + front->energies.frames.capacity +
           front->statics.frames.capacity + front->normaliser.output.frames.capacity;
}
