/* Encodes the rows of several streams in one pass over their model's weights. */
#include "model/stream/state.h"
#include "model/stream/stream.h"

#include <stdlib.h>
#include <string.h>

bool sfe_stream_prepare(sfe_stream *stream, size_t room, sfe_error *error) {
    return sfe_front_fill(&stream->front, sfe_min(room, SFE_ENCODER_ROWS), &stream->prepared,
                          error);
}

static bool can_share(const sfe_stream *stream) {
    return stream->prepared > 0 && stream->encoded_width > 0 && !stream->encoded;
}

static bool is_alike(const sfe_stream *a, const sfe_stream *b) {
    return a->model == b->model && a->states == b->states;
}

static void gather_windows(sfe_stream *const *alike, size_t count, size_t span, float *out) {
    for (size_t i = 0; i < count; i++) {
        const sfe_batch windows = sfe_stream_windows(alike[i], alike[i]->prepared);
        for (size_t t = 0; t < windows.count; t++)
            out = mempcpy(out, windows.in + t * windows.in_stride, span * sizeof *out);
    }
}

static void hand_out(sfe_stream *const *alike, size_t count, const float *encoded) {
    for (size_t i = 0; i < count; i++) {
        const size_t floats = alike[i]->prepared * sfe_stream_encoded_stride(alike[i]);
        alike[i]->encoded = sfe_stream_allocate(alike[i], alike[i]->prepared);
        if (alike[i]->encoded)
            memcpy(alike[i]->encoded, encoded, floats * sizeof *encoded);
        encoded += floats;
    }
}

/* After a failure, each stream's own pull encodes its rows, so only the one at fault fails. */
static void encode_alike(sfe_stream *const *alike, size_t count) {
    const size_t span = sfe_frontend_span(&alike[0]->model->frontend);
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += alike[i]->prepared;
    float *windows = malloc(rows * span * sizeof *windows);
    float *encoded = sfe_stream_allocate(alike[0], rows);
    if (windows && encoded) {
        const sfe_batch batch = {.count = rows, .in = windows, .in_stride = span};
        gather_windows(alike, count, span, windows);
        if (sfe_stream_encode(alike[0], batch, encoded, &(sfe_error){0}))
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
            if (can_share(streams[i]) && is_alike(streams[i], streams[first]))
                alike[found++] = streams[i];
        if (found > 1)
            encode_alike(alike, found);
    }
}
