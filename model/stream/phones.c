/* The phones of a stream: how long they may wait, their decoding, and their times. */
#include "model/stream/state.h"
#include "model/stream/stream.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_MAX_DELAY_MS = 300 };

/* The decoder may lag by what is left of the delay after the model's look-ahead. A model that needs
 * more than the default delay gets what it needs. */
bool sfe_stream_open_decoder(sfe_stream *stream, sfe_error *error) {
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
    const size_t lag = (size_t)fmin(fmax(frames, 0), SFE_MAX_DECODER_LAG);
    stream->decoder = sfe_phone_decoder_open(&stream->model->head, lag, error);
    return stream->decoder != NULL;
}

bool sfe_stream_decode(sfe_stream *stream, size_t count, const float *encoded, sfe_error *error) {
    for (size_t t = 0; t < count; t++) {
        const float *row = encoded + t * sfe_stream_encoded_stride(stream);
        if (!sfe_phone_decoder_push(stream->decoder, row + stream->encoded_width, &stream->phones,
                                    error))
            return false;
    }
    return true;
}

bool sfe_stream_finish_decoding(sfe_stream *stream, sfe_error *error) {
    const bool ok = sfe_phone_decoder_finish(stream->decoder, &stream->phones, error);
    free(stream->decoder);
    stream->decoder = NULL;
    return ok;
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
