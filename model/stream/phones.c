/* The phones and onsets of a stream: how long they may wait, their decoding, and their times. */
#include "model/stream/state.h"
#include "model/stream/stream.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_MAX_DELAY_MS = 300, ONSET_DELAY_MS = 140 };

/* The audio that must follow a boundary before the decoder can have the frame after it. */
static double least_delay_ms(const sfe_frontend *frontend) {
    const double period_ms = 1000 * sfe_frontend_period(frontend);
    return period_ms * ((double)sfe_frontend_context_frames(frontend) + 0.5) +
           500.0 * (double)frontend->frame_length / (double)frontend->rate;
}

/* The frames that are left of a delay after the model's look-ahead. A model that needs more than
 * the delay gets what it needs. */
static size_t lag_within(const sfe_frontend *frontend, long delay_ms) {
    const double period_ms = 1000 * sfe_frontend_period(frontend);
    const double frames = ((double)delay_ms - least_delay_ms(frontend)) / period_ms;
    return (size_t)fmin(fmax(frames, 0), SFE_MAX_DECODER_LAG);
}

bool sfe_stream_open_decoder(sfe_stream *stream, sfe_error *error) {
    const sfe_frontend *frontend = &stream->model->frontend;
    const long asked = stream->options.max_delay_ms;
    const double least_ms = least_delay_ms(frontend);
    if (asked && (double)asked < least_ms)
        return sfe_fail(error, SFE_E_OPTION,
                        "max-delay must be at least %.0f ms, this model's look-ahead",
                        ceil(least_ms));
    const size_t lag = lag_within(frontend, asked ? asked : DEFAULT_MAX_DELAY_MS);
    stream->onset_finder.lag = sfe_min(lag, lag_within(frontend, ONSET_DELAY_MS));
    stream->decoder = sfe_phone_decoder_open(&stream->model->head, lag, error);
    return stream->decoder != NULL;
}

/* The decoder decides phones even for a stream of onsets alone, where nobody would take them. */
static void drop_unwanted_phones(sfe_stream *stream) {
    if (!stream->options.gives_phones)
        sfe_buffer_drop(&stream->phones, sfe_buffer_size(&stream->phones));
}

static bool decode_frame(sfe_stream *stream, const float *posteriors, sfe_error *error) {
    if (!sfe_phone_decoder_push(stream->decoder, posteriors, &stream->phones, error))
        return false;
    drop_unwanted_phones(stream);
    if (!stream->options.gives_onsets)
        return true;
    return sfe_onsets_follow(&stream->onset_finder, stream->decoder, &stream->onsets, error);
}

bool sfe_stream_decode(sfe_stream *stream, size_t count, const float *encoded, sfe_error *error) {
    for (size_t t = 0; t < count; t++) {
        const float *row = encoded + t * sfe_stream_encoded_stride(stream);
        if (!decode_frame(stream, row + stream->encoded_width, error))
            return false;
    }
    return true;
}

bool sfe_stream_finish_decoding(sfe_stream *stream, sfe_error *error) {
    if (!sfe_phone_decoder_finish(stream->decoder, &stream->phones, error))
        return false;
    drop_unwanted_phones(stream);
    if (stream->options.gives_onsets &&
        !sfe_onsets_finish(&stream->onset_finder, stream->decoder, &stream->onsets, error))
        return false;
    free(stream->decoder);
    stream->decoder = NULL;
    return true;
}

/* A boundary lies half-way between the centres of two frames. At either end of the audio, it is the
 * edge of the frame. */
static double seconds_before(const sfe_stream *stream, uint64_t frame) {
    const sfe_frontend *frontend = &stream->model->frontend;
    const double overlap = (double)(frontend->frame_length - frontend->frame_shift);
    const bool is_end = frame == stream->position;
    const double samples =
        (double)(frame * frontend->frame_shift) + (is_end ? overlap : overlap / 2);
    return frame == 0 ? 0 : samples / (double)frontend->rate;
}

bool sfe_stream_final_phone(sfe_stream *stream, sfe_recognised *phone) {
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

bool sfe_stream_onset(sfe_stream *stream, sfe_recognised *onset) {
    if (sfe_buffer_size(&stream->onsets) == 0)
        return false;
    const sfe_decoded_onset *next = sfe_buffer_data(&stream->onsets);
    *onset = (sfe_recognised){.time.start = seconds_before(stream, next->frame),
                              .index = next->phone,
                              .name = stream->model->head.names[next->phone]};
    sfe_buffer_drop(&stream->onsets, sizeof *next);
    return true;
}

bool sfe_stream_phone(sfe_stream *stream, sfe_recognised *phone) {
    return sfe_stream_onset(stream, phone) || sfe_stream_final_phone(stream, phone);
}
