/* What follows the audio in a file, cut anywhere. Chunks, tags and zeros belong there. Any other
 * byte is a stray one, and may be audio that a stale header leaves out or that was joined on. */
#pragma once

#include "common/error.h"

#include <stdint.h>

/* All zero is at the end of the audio. It owns no memory. Places are in bytes from that end. */
typedef struct {
    bool is_big_endian; /* set by the caller */
    bool is_astray;     /* all that comes from now on is stray */
    uint64_t size;
    uint64_t piece_start, piece_end; /* of the latest chunk or tag */
    uint8_t head[16];
    size_t held;
    bool has_skipped_pad;
} sfe_trailer;

void sfe_trailer_push(sfe_trailer *trailer, const uint8_t *bytes, size_t size);

/* The stray bytes, if the input ends here. */
uint64_t sfe_trailer_stray_bytes(const sfe_trailer *trailer);

/* The same for the bytes of an open file from `start` up to `end`. Safe on any thread. */
uint64_t sfe_stray_bytes_in(int fd, uint64_t start, uint64_t end);

/* Fails, and says how much is missing, unless stray bytes are too few for 10 ms of audio.
 * `bytes_a_second` is not over 0 if it is unknown. */
bool sfe_check_stray_bytes(uint64_t bytes, double bytes_a_second, sfe_error *error);
