/* Somewhere for rows of floats to go. */
#pragma once

#include "common/buffer.h"

/* Takes rows as they come. It is called at least once, if only with no rows, so it learns the
 * width. */
typedef struct {
    bool (*take)(void *user, const float *rows, size_t count, size_t width, sfe_error *error);
    void *user;
} sfe_sink;

static inline bool sfe_sink_append(void *buffer, const float *rows, size_t count, size_t width,
                                   sfe_error *error) {
    return sfe_buffer_append(buffer, rows, count * width * sizeof *rows, error);
}

/* A sink that appends the floats to a buffer. */
static inline sfe_sink sfe_sink_into(sfe_buffer *buffer) {
    return (sfe_sink){.take = sfe_sink_append, .user = buffer};
}
