#include "model/stream.h"

#include "model/stream_front.h"

#include <stdlib.h>

/* Few enough that encoded rows are still in the cache when a stage reads them. */
enum { ROWS_AT_ONCE = 48 };

struct sfe_stream {
    const sfe_model *model;
    sfe_options options;
    size_t width;
    size_t encoded_width; /* 0 if no stage reads the encoder */
    sfe_stream_front front;
    uint64_t position; /* of the next row */
};

sfe_stream *sfe_stream_new(const sfe_model *model, const sfe_options *options, sfe_error *error) {
    if (!model->mfcc) {
        sfe_error_set(error, SFE_E_MODEL, "the model takes rows of a matrix, not audio");
        return NULL;
    }
    sfe_stream *stream = sfe_allocated(calloc(1, sizeof *stream), error);
    if (!stream)
        return NULL;
    stream->model = model;
    stream->options = *options;
    stream->width = sfe_options_width(options, model);
    if (sfe_options_need(options, SFE_FROM_ENCODER))
        stream->encoded_width = sfe_encoder_width(model, SFE_FORM_SIGNED);
    if (sfe_front_open(&stream->front, model, options, error))
        return stream;
    sfe_stream_free(stream);
    return NULL;
}

void sfe_stream_free(sfe_stream *stream) {
    if (stream)
        sfe_front_free(&stream->front);
    free(stream);
}

size_t sfe_stream_width(const sfe_stream *stream) {
    return stream->width;
}

bool sfe_stream_resamples(const sfe_stream *stream) {
    return stream->front.audio.resampler != NULL;
}

bool sfe_stream_look_ahead(const sfe_stream *stream, double *seconds, sfe_error *error) {
    return sfe_front_look_ahead(&stream->front, seconds, error);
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

static bool encode(const sfe_stream *stream, size_t count, float *encoded, sfe_error *error) {
    const sfe_context_buffer *windows = &stream->front.normaliser.output;
    const sfe_batch batch = {.first = stream->position,
                             .count = count,
                             .in = sfe_context_data(windows),
                             .in_stride = windows->width,
                             .out = encoded,
                             .out_stride = stream->encoded_width};
    return sfe_encode(stream->model, SFE_FORM_SIGNED, &batch, error);
}

static void write_stages(const sfe_stream *stream, size_t count, const float *encoded,
                         float *rows) {
    const sfe_stream_front *front = &stream->front;
    sfe_batch batch = {
        .first = stream->position, .count = count, .out = rows, .out_stride = stream->width};
    for (size_t i = 0; i < stream->options.stage_count; i++) {
        const sfe_stage *stage = stream->options.stages[i];
        if (stage->input == SFE_FROM_ENCODER) {
            batch.in = encoded;
            batch.in_stride = stream->encoded_width;
        } else {
            const sfe_context_buffer *frames =
                stage->input == SFE_FROM_STATICS ? &front->statics : &front->energies;
            batch.in = sfe_context_data(frames) + frames->context * frames->width;
            batch.in_stride = frames->width;
        }
        stage->write(stream->model, stream->options.form, &batch);
        batch.out += stage->width(stream->model, stream->options.form);
    }
}

static bool write_rows(sfe_stream *stream, float *rows, size_t count, float *encoded,
                       sfe_error *error) {
    for (size_t row = 0; row < count; row += ROWS_AT_ONCE) {
        const size_t part = sfe_min(ROWS_AT_ONCE, count - row);
        if (encoded && !encode(stream, part, encoded, error))
            return false;
        write_stages(stream, part, encoded, rows + row * stream->width);
        sfe_front_drop(&stream->front, part);
        stream->position += part;
    }
    return true;
}

bool sfe_stream_pull(sfe_stream *stream, float *rows, size_t room, size_t *count,
                     sfe_error *error) {
    size_t ready;
    *count = 0;
    if (!sfe_front_fill(&stream->front, room, &ready, error))
        return false;
    const size_t floats = sfe_min(ready, ROWS_AT_ONCE) * stream->encoded_width;
    float *encoded = floats ? aligned_alloc(64, sfe_round_up(floats * sizeof(float), 64)) : NULL;
    if (floats && !encoded)
        return sfe_fail_memory(error);
    const bool ok = write_rows(stream, rows, ready, encoded, error);
    free(encoded);
    *count = ok ? ready : 0;
    return ok;
}
