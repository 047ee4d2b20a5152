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

/* The pass works on copies of the histories, so a stream that gets no rows from it is unchanged. */
typedef struct {
    sfe_stream *const *alike;
    size_t count;
    size_t span, history_size;
    float *windows;
    char *copies;
    char **histories; /* of each row */
} pass;

static void gather(const pass *p) {
    for (size_t i = 0, row = 0; i < p->count; i++) {
        const sfe_batch windows = sfe_stream_windows(p->alike[i], p->alike[i]->prepared);
        char *copy = p->copies + i * p->history_size;
        if (p->history_size)
            memcpy(copy, p->alike[i]->history, p->history_size);
        for (size_t t = 0; t < windows.count; t++, row++) {
            memcpy(p->windows + row * p->span, windows.in + t * windows.in_stride,
                   p->span * sizeof(float));
            p->histories[row] = copy;
        }
    }
}

static void hand_out(const pass *p, const float *encoded) {
    for (size_t i = 0; i < p->count; i++) {
        sfe_stream *stream = p->alike[i];
        const size_t floats = stream->prepared * sfe_stream_encoded_stride(stream);
        stream->encoded = malloc(floats * sizeof *encoded);
        if (stream->encoded)
            memcpy(stream->encoded, encoded, floats * sizeof *encoded);
        if (stream->encoded && p->history_size)
            memcpy(stream->history, p->copies + i * p->history_size, p->history_size);
        encoded += floats;
    }
}

/* After a failure, each stream's own pull encodes its rows, so only the one at fault fails. */
static void encode_alike(sfe_stream *const *alike, size_t count, size_t rows) {
    const sfe_model *model = alike[0]->model;
    char *histories[SFE_ENCODER_ROWS];
    pass p = {.alike = alike,
              .count = count,
              .span = sfe_frontend_span(&model->frontend),
              .history_size = model->history_size,
              .histories = histories};
    const size_t windows_size = rows * p.span * sizeof *p.windows;
    sfe_workspace space;
    sfe_error ignored;
    if (!sfe_workspace_open(&space, alike[0], rows, windows_size + count * p.history_size,
                            &ignored))
        return;
    p.copies = space.spare;
    p.windows = (float *)(p.copies + count * p.history_size);
    const sfe_batch batch = {
        .count = rows, .in = p.windows, .in_stride = p.span, .histories = histories};
    gather(&p);
    if (sfe_stream_encode(alike[0], batch, &space, &ignored))
        hand_out(&p, space.encoded);
    free(space.block);
}

/* More rows than the encoder takes at once would gain nothing, and need more memory. */
void sfe_streams_encode(sfe_stream *const *streams, size_t count) {
    for (size_t first = 0; first < count; first++) {
        if (!can_share(streams[first]))
            continue;
        sfe_stream *alike[SFE_STREAMS_AT_ONCE];
        size_t found = 0, rows = 0;
        for (size_t i = first; i < count; i++) {
            const bool fits = rows + streams[i]->prepared <= SFE_ENCODER_ROWS;
            if (!fits || !can_share(streams[i]) || !is_alike(streams[i], streams[first]))
                continue;
            alike[found++] = streams[i];
            rows += streams[i]->prepared;
        }
        if (found > 1)
            encode_alike(alike, found, rows);
    }
}
