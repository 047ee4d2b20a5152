#include "common/buffer.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST = 256, KEPT_WHEN_TRIMMED = 8192 };

void sfe_buffer_move_to_front(sfe_buffer *buffer) {
    if (buffer->head == 0)
        return;
    memmove(buffer->bytes, buffer->bytes + buffer->head, sfe_buffer_size(buffer));
    buffer->tail -= buffer->head;
    buffer->head = 0;
}

static bool resize(sfe_buffer *buffer, size_t capacity) {
    uint8_t *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void *sfe_buffer_room(sfe_buffer *buffer, size_t size, sfe_error *error) {
    if (size > buffer->capacity - buffer->tail)
        sfe_buffer_move_to_front(buffer);
    if (!buffer->bytes || size > buffer->capacity - buffer->tail) {
        if (size > SIZE_MAX / 4 ||
            !resize(buffer, buffer->tail + buffer->tail / 2 + size + SMALLEST))
            return sfe_allocated(NULL, error);
    }
    return buffer->bytes + buffer->tail;
}

bool sfe_buffer_append(sfe_buffer *buffer, const void *bytes, size_t size, sfe_error *error) {
    if (size == 0)
        return true;
    void *room = sfe_buffer_room(buffer, size, error);
    if (!room)
        return false;
    memcpy(room, bytes, size);
    sfe_buffer_keep(buffer, size);
    return true;
}

bool sfe_buffer_print(sfe_buffer *buffer, sfe_error *error, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return sfe_fail_memory(error);
    const bool ok = sfe_buffer_append(buffer, text, (size_t)length, error);
    free(text);
    return ok;
}

void sfe_buffer_drop(sfe_buffer *buffer, size_t size) {
    assert(size <= sfe_buffer_size(buffer));
    buffer->head += size;
    if (buffer->head == buffer->tail)
        buffer->head = buffer->tail = 0;
}

void sfe_buffer_trim(sfe_buffer *buffer) {
    if (buffer->capacity <= KEPT_WHEN_TRIMMED || sfe_buffer_size(buffer) > KEPT_WHEN_TRIMMED)
        return;
    sfe_buffer_move_to_front(buffer);
    resize(buffer, KEPT_WHEN_TRIMMED); /* If this fails, the buffer merely stays large. */
}

void sfe_buffer_free(sfe_buffer *buffer) {
    free(buffer->bytes);
    *buffer = (sfe_buffer){0};
}
