/* Pulling rows: the front's frames go through the encoder, and each stage writes its part. */
#include "model/stream/state.h"
#include "model/stream/stream.h"

#include <stdlib.h>

bool sfe_workspace_open(sfe_workspace *space, const sfe_stream *stream, size_t rows, size_t spare,
                        sfe_error *error) {
    const size_t encoded = rows * sfe_stream_encoded_stride(stream) * sizeof(float);
    const size_t scratch = sfe_model_scratch(stream->model, rows);
    char *block = sfe_allocated(malloc(SFE_CACHE_LINE + encoded + scratch + spare), error);
    if (!block)
        return false;
    char *start = sfe_next_line(block);
    *space = (sfe_workspace){block, (float *)start, start + encoded, start + encoded + scratch};
    return true;
}

sfe_batch sfe_stream_windows(const sfe_stream *stream, size_t count) {
    const sfe_context_buffer *windows = &stream->front.normaliser.output;
    return (sfe_batch){
        .count = count, .in = sfe_context_data(windows), .in_stride = windows->width};
}

bool sfe_stream_encode(const sfe_stream *stream, sfe_batch batch, const sfe_workspace *space,
                       sfe_error *error) {
    const sfe_model *model = stream->model;
    batch.scratch = space->scratch;
    batch.out = space->encoded;
    batch.out_stride = sfe_stream_encoded_stride(stream);
    if (!sfe_encode(model->layers, model->layer_count, SFE_FORM_SIGNED, &batch, error))
        return false;
    if (stream->states == 0)
        return true;
    batch.in = space->encoded;
    batch.in_stride = batch.out_stride;
    batch.out += stream->encoded_width;
    sfe_head_run(&model->head, &batch);
    return true;
}

static bool encode_own(const sfe_stream *stream, size_t count, const sfe_workspace *space,
                       sfe_error *error) {
    char *histories[SFE_ENCODER_ROWS];
    for (size_t t = 0; t < count; t++)
        histories[t] = stream->history;
    sfe_batch batch = sfe_stream_windows(stream, count);
    batch.histories = histories;
    return sfe_stream_encode(stream, batch, space, error);
}

static void write_stages(const sfe_stream *stream, size_t count, const float *encoded,
                         float *rows) {
    const sfe_front *front = &stream->front;
    sfe_batch batch = {.count = count, .out = rows, .out_stride = stream->width};
    for (size_t i = 0; i < stream->options.stage_count; i++) {
        const sfe_stage *stage = stream->options.stages[i];
        if (stage->input == SFE_FROM_ENCODER || stage->input == SFE_FROM_HEAD) {
            batch.in = stage->input == SFE_FROM_HEAD ? encoded + stream->encoded_width : encoded;
            batch.in_stride = sfe_stream_encoded_stride(stream);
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

static bool write_rows(sfe_stream *stream, float *rows, size_t count, const sfe_workspace *space,
                       sfe_error *error) {
    const bool must_encode = stream->encoded_width > 0 && !stream->encoded;
    const float *encoded = stream->encoded ? stream->encoded : space->encoded;
    for (size_t row = 0; row < count; row += SFE_ENCODER_ROWS) {
        const size_t part = sfe_min(SFE_ENCODER_ROWS, count - row);
        if (must_encode && !encode_own(stream, part, space, error))
            return false;
        if (stream->decoder && !sfe_stream_decode(stream, part, encoded, error))
            return false;
        if (stream->width)
            write_stages(stream, part, encoded, rows + row * stream->width);
        sfe_front_drop(&stream->front, part);
        stream->position += part;
    }
    const bool is_at_end =
        stream->front.is_complete && stream->position == stream->front.frames_made;
    if (is_at_end && stream->decoder)
        return sfe_stream_finish_decoding(stream, error);
    return true;
}

bool sfe_stream_pull(sfe_stream *stream, float *rows, size_t room, size_t *count,
                     sfe_error *error) {
    size_t ready;
    *count = 0;
    if (!sfe_front_fill(&stream->front, room, &ready, error))
        return false;
    sfe_workspace space = {0};
    if (stream->encoded)
        ready = sfe_min(ready, stream->prepared);
    else if (ready > 0 && stream->encoded_width > 0 &&
             !sfe_workspace_open(&space, stream, sfe_min(ready, SFE_ENCODER_ROWS), 0, error))
        return false;
    const bool ok = write_rows(stream, rows, ready, &space, error);
    free(space.block);
    free(stream->encoded);
    stream->encoded = NULL;
    stream->prepared = 0;
    *count = ok ? ready : 0;
    return ok;
}
