#include "dsp/context_buffer.h"

#include <string.h>

/* Appends `context` copies of a frame or, if that is NULL, of the last one held. */
static bool pad(sfe_context_buffer *buffer, const float *frame, sfe_error *error) {
    const size_t width = buffer->width, size = buffer->context * width * sizeof(float);
    float *room = sfe_buffer_room(&buffer->frames, size, error);
    if (!room)
        return false;
    for (size_t i = 0; i < buffer->context; i++)
        memcpy(room + i * width, frame ? frame : room - width, width * sizeof(float));
    sfe_buffer_keep(&buffer->frames, size);
    return true;
}

bool sfe_context_push(sfe_context_buffer *buffer, const float *frames, size_t count,
                      sfe_error *error) {
    const bool is_first = count > 0 && sfe_buffer_size(&buffer->frames) == 0;
    if (is_first && !pad(buffer, frames, error))
        return false;
    return sfe_buffer_append(&buffer->frames, frames, count * buffer->width * sizeof(float), error);
}

bool sfe_context_finish(sfe_context_buffer *buffer, sfe_error *error) {
    if (sfe_buffer_size(&buffer->frames) == 0)
        return true;
    return pad(buffer, NULL, error);
}
