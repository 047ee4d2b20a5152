#include "model/stream/stream.h"

#include "model/bundled/bundled.h"
#include "model/phones/decoder.h"
#include "model/stream/front.h"

#include <math.h>
#include <stdlib.h>

/* Few enough that encoded rows are still in the cache when a stage reads them. */
enum { ROWS_AT_ONCE = 48 };
enum { DEFAULT_MAX_DELAY_MS = 300 };

struct sfe_stream {
    const sfe_model *model;
    sfe_model *own_model; /* which that then is, if the options choose a front end */
    sfe_options options;
    size_t width;
    size_t encoded_width, states; /* of the encoder's rows and the head's; 0 if not needed */
    sfe_front front;
    uint64_t position;          /* of the next row */
    sfe_phone_decoder *decoder; /* NULL unless phones are still to come */
    size_t prepared;            /* rows that the next pull should find ready */
    float *encoded;             /* those rows, if they were encoded with other streams' */
    sfe_buffer phones;          /* decoded, and not yet taken */
};

/* What is left of the delay after the look-ahead, in frames. The default gives way to a model that
 * needs more. */
static bool find_lag(const sfe_stream *stream, size_t *lag, sfe_error *error) {
    const sfe_frontend *frontend = &stream->model->frontend;
    const long asked = stream->options.max_delay_ms;
    const double period_ms = 1000 * sfe_frontend_period(frontend);
    const double least_ms = period_ms * ((double)sfe_frontend_context_frames(frontend) + 0.5) +
                            500.0 * (double)frontend->frame_length / (double)frontend->rate;
    if (asked && (double)asked < least_ms)
        return sfe_fail(error, SFE_E_OPTION,
                        "max-delay must be at least %.0f ms, this model's look-ahead",
                        ceil(least_ms));
    const double frames = ((double)(asked ? asked : DEFAULT_MAX_DELAY_MS) - least_ms) / period_ms;
    *lag = (size_t)fmin(fmax(frames, 0), SFE_MAX_DECODER_LAG);
    return true;
}

static bool open_head(sfe_stream *stream, sfe_error *error) {
    const sfe_head *head = &stream->model->head;
    size_t lag;
    if (head->phones == 0)
        return sfe_fail(error, SFE_E_MODEL,
                        "the model has no phone head; use " SFE_PHONE_MODEL
                        ", or one from train --supervised");
    stream->states = SFE_PHONE_STATES * head->phones;
    if (!stream->options.gives_phones)
        return true;
    if (!find_lag(stream, &lag, error))
        return false;
    stream->decoder = sfe_phone_decoder_open(head, lag, error);
    return stream->decoder != NULL;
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
    if (options->max_delay_ms && !options->gives_phones)
        return sfe_fail(error, SFE_E_OPTION, "max-delay is only for a stream of phones");
    if (sfe_options_need(options, SFE_FROM_HEAD) && !open_head(stream, error))
        return false;
    if (sfe_options_need(options, SFE_FROM_ENCODER))
        stream->encoded_width = sfe_encoder_width(stream->model, SFE_FORM_SIGNED);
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
    sfe_phone_decoder_close(stream->decoder);
    sfe_buffer_free(&stream->phones);
    sfe_model_free(stream->own_model);
    free(stream->encoded);
    free(stream);
}

size_t sfe_stream_width(const sfe_stream *stream) {
    return stream->width;
}

const sfe_frontend *sfe_stream_frontend(const sfe_stream *stream) {
    return &stream->model->frontend;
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

/* Half-way between the centres of two frames; or at either end, the edge of the frame. */
static double seconds_before(const sfe_stream *stream, uint64_t frame) {
    const sfe_frontend *frontend = &stream->model->frontend;
    const double overlap = (double)(frontend->frame_length - frontend->frame_shift);
    const bool is_end = frame == stream->position;
    const double samples =
        (double)(frame * frontend->frame_shift) + (is_end ? overlap : overlap / 2);
    return frame == 0 ? 0 : samples / (double)frontend->rate;
}

bool sfe_stream_phone(sfe_stream *stream, sfe_recognised *phone) {
    if (sfe_buffer_size(&stream->phones) == 0)
        return false;
    const sfe_decoded_phone *next = sfe_buffer_data(&stream->phones);
    *phone = (sfe_recognised){.time = {.start = seconds_before(stream, next->first),
                                       .end = seconds_before(stream, next->stop)},
                              .index = next->phone,
                              .name = stream->model->head.names[next->phone],
                              .confidence = next->confidence};
    sfe_buffer_drop(&stream->phones, sizeof *next);
    return true;
}

/* Each row of `encoded` has the encoder's output, and then the head's. */
static size_t encoded_stride(const sfe_stream *stream) {
    return sfe_round_up(stream->encoded_width + stream->states, SFE_PANEL);
}

static float *allocate_encoded(const sfe_stream *stream, size_t count) {
    return aligned_alloc(64, count * encoded_stride(stream) * sizeof(float));
}

static sfe_batch next_windows(const sfe_stream *stream, size_t count) {
    const sfe_context_buffer *windows = &stream->front.normaliser.output;
    return (sfe_batch){
        .count = count, .in = sfe_context_data(windows), .in_stride = windows->width};
}

static bool encode(const sfe_stream *stream, sfe_batch batch, float *encoded, sfe_error *error) {
    batch.out = encoded;
    batch.out_stride = encoded_stride(stream);
    if (!sfe_encode(stream->model, SFE_FORM_SIGNED, &batch, error))
        return false;
    if (stream->states == 0)
        return true;
    batch.in = encoded;
    batch.in_stride = batch.out_stride;
    batch.out += stream->encoded_width;
    return sfe_head_run(&stream->model->head, &batch, error);
}

bool sfe_stream_prepare(sfe_stream *stream, size_t room, sfe_error *error) {
    return sfe_front_fill(&stream->front, sfe_min(room, ROWS_AT_ONCE), &stream->prepared, error);
}

static bool can_share(const sfe_stream *stream) {
    return stream->prepared > 0 && stream->encoded_width > 0 && !stream->encoded;
}

static void gather_windows(sfe_stream *const *alike, size_t count, size_t span, float *out) {
    for (size_t i = 0; i < count; i++) {
        const sfe_batch windows = next_windows(alike[i], alike[i]->prepared);
        for (size_t t = 0; t < windows.count; t++)
            out = mempcpy(out, windows.in + t * windows.in_stride, span * sizeof *out);
    }
}

static void hand_out(sfe_stream *const *alike, size_t count, const float *encoded) {
    for (size_t i = 0; i < count; i++) {
        const size_t floats = alike[i]->prepared * encoded_stride(alike[i]);
        alike[i]->encoded = allocate_encoded(alike[i], alike[i]->prepared);
        if (alike[i]->encoded)
            memcpy(alike[i]->encoded, encoded, floats * sizeof *encoded);
        encoded += floats;
    }
}

/* After a failure, each stream's own pull encodes its rows, and only one at fault fails. */
static void encode_alike(sfe_stream *const *alike, size_t count) {
    const size_t span = sfe_frontend_span(&alike[0]->model->frontend);
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += alike[i]->prepared;
    float *windows = malloc(rows * span * sizeof *windows);
    float *encoded = allocate_encoded(alike[0], rows);
    if (windows && encoded) {
        const sfe_batch batch = {.count = rows, .in = windows, .in_stride = span};
        gather_windows(alike, count, span, windows);
        if (encode(alike[0], batch, encoded, &(sfe_error){0}))
            hand_out(alike, count, encoded);
    }
    free(windows);
    free(encoded);
}

void sfe_streams_encode(sfe_stream *const *streams, size_t count) {
    for (size_t first = 0; first < count; first++) {
        if (!can_share(streams[first]))
            continue;
        sfe_stream *alike[SFE_STREAMS_AT_ONCE];
        size_t found = 0;
        for (size_t i = first; i < count; i++)
            if (can_share(streams[i]) && streams[i]->model == streams[first]->model &&
                streams[i]->states == streams[first]->states)
                alike[found++] = streams[i];
        if (found > 1)
            encode_alike(alike, found);
    }
}

static void write_stages(const sfe_stream *stream, size_t count, const float *encoded,
                         float *rows) {
    const sfe_front *front = &stream->front;
    sfe_batch batch = {.count = count, .out = rows, .out_stride = stream->width};
    for (size_t i = 0; i < stream->options.stage_count; i++) {
        const sfe_stage *stage = stream->options.stages[i];
        if (stage->input == SFE_FROM_ENCODER || stage->input == SFE_FROM_HEAD) {
            batch.in = stage->input == SFE_FROM_HEAD ? encoded + stream->encoded_width : encoded;
            batch.in_stride = encoded_stride(stream);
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

static bool decode(sfe_stream *stream, size_t count, const float *encoded, sfe_error *error) {
    for (size_t t = 0; t < count; t++) {
        const float *posteriors = encoded + t * encoded_stride(stream) + stream->encoded_width;
        if (!sfe_phone_decoder_push(stream->decoder, posteriors, &stream->phones, error))
            return false;
    }
    return true;
}

static bool finish_decoding(sfe_stream *stream, sfe_error *error) {
    const bool ok = sfe_phone_decoder_finish(stream->decoder, &stream->phones, error);
    sfe_phone_decoder_close(stream->decoder);
    stream->decoder = NULL;
    return ok;
}

static bool write_rows(sfe_stream *stream, float *rows, size_t count, float *encoded,
                       sfe_error *error) {
    for (size_t row = 0; row < count; row += ROWS_AT_ONCE) {
        const size_t part = sfe_min(ROWS_AT_ONCE, count - row);
        if (encoded != stream->encoded &&
            !encode(stream, next_windows(stream, part), encoded, error))
            return false;
        if (stream->decoder && !decode(stream, part, encoded, error))
            return false;
        if (stream->width)
            write_stages(stream, part, encoded, rows + row * stream->width);
        sfe_front_drop(&stream->front, part);
        stream->position += part;
    }
    if (stream->decoder && stream->front.is_complete &&
        stream->position == stream->front.frames_made)
        return finish_decoding(stream, error);
    return true;
}

bool sfe_stream_pull(sfe_stream *stream, float *rows, size_t room, size_t *count,
                     sfe_error *error) {
    size_t ready;
    *count = 0;
    if (!sfe_front_fill(&stream->front, room, &ready, error))
        return false;
    float *encoded = stream->encoded;
    if (encoded) {
        ready = sfe_min(ready, stream->prepared);
    } else if (ready > 0 && stream->encoded_width > 0) {
        encoded = allocate_encoded(stream, sfe_min(ready, ROWS_AT_ONCE));
        if (!encoded)
            return sfe_fail_memory(error);
    }
    const bool ok = write_rows(stream, rows, ready, encoded, error);
    free(encoded);
    stream->encoded = NULL;
    stream->prepared = 0;
    *count = ok ? ready : 0;
    return ok;
}

size_t sfe_stream_memory(const sfe_stream *stream) {
    const sfe_front *front = &stream->front;
    const size_t own = stream->own_model ? sizeof(sfe_model) + sfe_mfcc_memory() : 0;
    return sizeof *stream + own + sfe_audio_stream_memory(&front->audio) +
           front->energies.frames.capacity + front->statics.frames.capacity +
           front->normaliser.output.frames.capacity +
           (stream->decoder ? sfe_phone_decoder_memory(stream->decoder) : 0);
}

double sfe_stream_byte_rate(const sfe_stream *stream) {
    return sfe_decoder_byte_rate(stream->front.audio.decoder);
}
