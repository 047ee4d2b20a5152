/* Holds frames until the context on each side of them is there. The first and last frame of a
 * recording are repeated beyond its ends. One thread at a time. */
#pragma once

#include "common/buffer.h"

/* To make an empty one, set its width and context, and zero the rest. The caller frees `frames`. */
typedef struct {
    size_t width;   /* floats in a frame */
    size_t context; /* frames on each side */
    sfe_buffer frames;
} sfe_context_buffer;

bool sfe_context_push(sfe_context_buffer *buffer, const float *frames, size_t count,
                      sfe_error *error);

/* Marks the end of the recording, which makes the last frames ready. Call it once. */
bool sfe_context_finish(sfe_context_buffer *buffer, sfe_error *error);

/* All the frames that it holds, context included. */
static inline size_t sfe_context_held(const sfe_context_buffer *buffer) {
    return sfe_buffer_size(&buffer->frames) / sizeof(float) / buffer->width;
}

/* Frames that have their context. */
static inline size_t sfe_context_ready(const sfe_context_buffer *buffer) {
    return sfe_max(sfe_context_held(buffer), 2 * buffer->context) - 2 * buffer->context;
}

/* The start of the left context of the first ready frame. It lasts until the next push. */
static inline float *sfe_context_data(const sfe_context_buffer *buffer) {
    return sfe_buffer_data(&buffer->frames);
}

/* Moves past `count` ready frames. */
static inline void sfe_context_drop(sfe_context_buffer *buffer, size_t count) {
    sfe_buffer_drop(&buffer->frames, count * buffer->width * sizeof(float));
}
