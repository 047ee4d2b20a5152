#include "dsp/audio/trailer.h"

#include "dsp/audio/container.h"

#include <string.h>

/* A second file, or a second run of samples, is audio however well it is framed. */
static bool is_metadata(const uint8_t *tag) {
    for (size_t i = 0; i < 4; i++)
        if (tag[i] < ' ' || tag[i] > '~')
            return false;
    return memcmp(tag, "RIFF", 4) != 0 && memcmp(tag, "data", 4) != 0;
}

static void take_head(sfe_trailer *trailer) {
    uint64_t length = 0;
    for (size_t i = 0; i < 4; i++)
        length = length << 8 | trailer->head[trailer->is_big_endian ? 4 + i : 7 - i];
    trailer->held = 0;
    trailer->chunk_start = trailer->chunk_end;
    trailer->chunk_end = trailer->size + length;
    if (sfe_is_tag(trailer->head))
        trailer->state = SFE_IN_TAG;
    else if (!is_metadata(trailer->head))
        trailer->state = SFE_ASTRAY;
}

void sfe_trailer_push(sfe_trailer *trailer, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        const bool is_inside = trailer->size++ < trailer->chunk_end;
        if (is_inside || trailer->state != SFE_IN_CHUNKS || (trailer->held == 0 && bytes[i] == 0))
            continue;
        trailer->head[trailer->held++] = bytes[i];
        if (trailer->held == sizeof trailer->head)
            take_head(trailer);
    }
}

uint64_t sfe_trailer_stray_bytes(const sfe_trailer *trailer) {
    const bool is_astray = trailer->state == SFE_ASTRAY || (trailer->state == SFE_IN_CHUNKS &&
                                                            trailer->chunk_end > trailer->size + 1);
    return is_astray ? trailer->size - trailer->chunk_start : 0;
}
