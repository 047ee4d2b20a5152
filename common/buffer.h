/* A growable first-in, first-out run of bytes. All zero is an empty buffer. One thread at a time.
 * A buffer that only ever takes and drops whole values of one type keeps them aligned. */
#pragma once

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *bytes;
    size_t head, tail, capacity;
} sfe_buffer;

/* The contents. The pointer lasts until the next call that adds, trims or frees. */
static inline void *sfe_buffer_data(const sfe_buffer *buffer) {
    return buffer->head ? buffer->bytes + buffer->head : buffer->bytes;
}

static inline size_t sfe_buffer_size(const sfe_buffer *buffer) {
    return buffer->tail - buffer->head;
}

/* Room for `size` bytes after the contents, or NULL. sfe_buffer_keep adds those that were used. */
void *sfe_buffer_room(sfe_buffer *buffer, size_t size, sfe_error *error);

static inline void sfe_buffer_keep(sfe_buffer *buffer, size_t size) {
    buffer->tail += size;
}

bool sfe_buffer_append(sfe_buffer *buffer, const void *bytes, size_t size, sfe_error *error);

/* Appends formatted text, without its zero byte. */
bool sfe_buffer_print(sfe_buffer *buffer, sfe_error *error, const char *format, ...)
    SFE_PRINTF(3, 4);

/* Removes the first `size` bytes. */
void sfe_buffer_drop(sfe_buffer *buffer, size_t size);

/* Moves the contents to the start of the memory, where they are aligned for any type. */
void sfe_buffer_move_to_front(sfe_buffer *buffer);

/* Gives back the memory that a burst left behind, so that a waiting stream stays small. */
void sfe_buffer_trim(sfe_buffer *buffer);

/* Leaves an empty buffer, which may be used again. */
void sfe_buffer_free(sfe_buffer *buffer);
