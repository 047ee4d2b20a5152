#include "dsp/audio/container.h"

#include "dsp/audio/magic.h"
#include "dsp/audio/trailer.h"

#include <string.h>
#include <unistd.h>

/* Writers that cannot seek leave a length from here up. */
static const uint64_t placeholder_length = 0x7F000000;

/* Returns 0 if the header does not say. libsndfile checks the chunks of a CAF file itself. */
static uint64_t stated_size(const uint8_t *head, uint64_t size) {
    if (memcmp(head, "riff", 4) == 0)
        return sfe_read_unsigned(head + 16, 8, false);
    if (memcmp(head, "caff", 4) == 0)
        return size;
    if (memcmp(head, ".snd", 4) == 0)
        return sfe_read_unsigned(head + 4, 4, true) + sfe_read_unsigned(head + 8, 4, true);
    if (memcmp(head, "RIF", 3) == 0 || memcmp(head, "FORM", 4) == 0)
        return 8 + sfe_read_unsigned(head + 4, 4, head[3] != 'F');
    return 0;
}

sfe_losses sfe_losses_by_size(int fd, uint64_t size, uint64_t stop) {
    uint8_t head[24] = {0};
    if (pread(fd, head, sizeof head, 0) != sizeof head)
        return (sfe_losses){0};
    const uint64_t stated = stated_size(head, size);
    const bool is_past_end = stated > size + 1;
    if (is_past_end && stated < placeholder_length)
        return (sfe_losses){.is_cut = true};
    const uint64_t end = is_past_end ? stop : sfe_max(stated, stop);
    return (sfe_losses){.stray_bytes = sfe_stray_bytes_in(fd, end, size)};
}

sfe_losses sfe_losses_of_amr(int fd, uint64_t size) {
    /* These are the bytes in a narrowband and a wideband frame of each type that exists. */
    static const uint8_t frame_sizes[2][16] = {
        {13, 14, 16, 18, 20, 21, 27, 32, 6, 0, 0, 0, 0, 0, 0, 1},
        {18, 24, 33, 37, 41, 47, 51, 59, 61, 6, 0, 0, 0, 0, 1, 1}};
    enum { PADDING_BITS = 0x83 };
    uint8_t start[6];
    const bool is_wide = pread(fd, start, sizeof start, 0) == sizeof start && start[5] == '-';
    uint64_t at = strlen(is_wide ? "#!AMR-WB\n" : "#!AMR\n");
    for (uint8_t head; pread(fd, &head, 1, (off_t)at) == 1;) {
        const size_t frame_size = head & PADDING_BITS ? 0 : frame_sizes[is_wide][head >> 3];
        if (frame_size == 0)
            return (sfe_losses){.stray_bytes = size - at};
        at += frame_size;
    }
    return (sfe_losses){.is_cut = at > size};
}

uint64_t sfe_joined_bytes(int fd, uint64_t size, uint64_t magic_at) {
    /* Four bytes would recur by chance in a large corpus. */
    uint8_t magic[6], block[32768];
    if (pread(fd, magic, sizeof magic, (off_t)magic_at) != sizeof magic)
        return 0;
    for (uint64_t at = magic_at + 1; at < size; at += sizeof block - sizeof magic) {
        const ssize_t count = pread(fd, block, sizeof block, (off_t)at);
        const uint8_t *found = count > 0 ? memmem(block, (size_t)count, magic, sizeof magic) : NULL;
        if (found)
            return size - at - (uint64_t)(found - block);
    }
    return 0;
}
