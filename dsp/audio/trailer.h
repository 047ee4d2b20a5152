/* What follows the stated length of a WAV or SPHERE file, cut anywhere. Chunks, tags and padding
 * belong there; anything else may be audio that a stale header leaves out. */
#ifndef SFE_DSP_AUDIO_TRAILER_H
#define SFE_DSP_AUDIO_TRAILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is at the end of the audio. It owns no memory. */
typedef struct {
    bool is_big_endian; /* set by the caller */
    uint64_t size;      /* of all that has come */
    uint64_t chunk_start, chunk_end;
    uint8_t head[8];
    size_t held;
    enum { SFE_IN_CHUNKS, SFE_IN_TAG, SFE_ASTRAY } state;
} sfe_trailer;

void sfe_trailer_push(sfe_trailer *trailer, const uint8_t *bytes, size_t size);

/* At the end: how many of its bytes are no chunk. */
uint64_t sfe_trailer_stray_bytes(const sfe_trailer *trailer);

#endif
