#include "tests/fuzz/fuzz.h"

#include "dsp/simd.h"

#include <math.h>

enum { ROWS_AT_ONCE = 7 };

static bool pull_all(sfe_stream *stream, sfe_buffer *rows, sfe_error *error) {
    const size_t width = sfe_stream_width(stream);
    for (size_t count = ROWS_AT_ONCE; count == ROWS_AT_ONCE;) {
        float *room = sfe_buffer_room(rows, ROWS_AT_ONCE * width * sizeof *room, error);
        if (!room || !sfe_stream_pull(stream, room, ROWS_AT_ONCE, &count, error))
            return false;
        for (size_t i = 0; i < count * width; i++)
            require(isfinite(room[i]));
        sfe_buffer_keep(rows, count * width * sizeof *room);
    }
    return true;
}

bool fuzz_stream(const sfe_model *model, const sfe_options *options, const uint8_t *audio,
                 size_t size, size_t chunk, sfe_buffer *rows) {
    sfe_error error = {0};
    sfe_stream *stream = sfe_stream_new(model, options, &error);
    bool ok = stream != NULL;
    for (size_t at = 0; ok && at < size; at += chunk)
        ok = sfe_stream_push(stream, audio + at, sfe_min(chunk, size - at), &error) &&
             pull_all(stream, rows, &error);
    ok = ok && sfe_stream_finish(stream, &error) && pull_all(stream, rows, &error);
    require(ok || (error.code && *error.text));
    sfe_stream_free(stream);
    return ok;
}
