/* What a file's framing says of its audio, since decoders lose audio without a word. All of this is
 * safe on any thread, and leaves the descriptor's position alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A compressed file may end in this many bytes of a tag that we do not know. */
enum { SFE_MAX_UNKNOWN_TAG = 4096 };

/* All zero is a whole file. */
typedef struct {
    bool is_cut;          /* it merely ends too soon */
    bool is_damaged;      /* audio is missing before its end */
    uint64_t stray_bytes; /* that are not decoded, and are not metadata either */
} sfe_losses;

/* For WAV, W64, AIFF, AU or CAF of `size` bytes, whose decoder has stopped at byte `stop`. */
sfe_losses sfe_losses_by_size(int fd, uint64_t size, uint64_t stop);

/* For an AMR file, whose frames have no other check than the padding in their first bytes. */
sfe_losses sfe_losses_of_amr(int fd, uint64_t size);

/* For an Ogg file, all of which it reads. */
sfe_losses sfe_losses_of_ogg(int fd, uint64_t size);

/* The bytes of a second file of the same kind, or 0. The first's magic number is at `magic_at`. */
uint64_t sfe_joined_bytes(int fd, uint64_t size, uint64_t magic_at);
