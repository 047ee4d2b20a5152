#include "dsp/audio/container.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Writers that cannot seek leave a length from here up, or one that holds no audio. */
static const uint64_t placeholder_length = 0x7F000000;
enum { LARGEST_BARE_HEADER = 128, LARGEST_PADDING = 16 };

uint64_t sfe_id3_size(const uint8_t bytes[static SFE_ID3_HEAD]) {
    enum { HAS_FOOTER = 0x10 };
    if (memcmp(bytes, "ID3", 3) != 0)
        return 0;
    uint64_t size = 0;
    for (size_t i = 6; i < SFE_ID3_HEAD; i++)
        size = size << 7 | (bytes[i] & 0x7F);
    return size + (bytes[5] & HAS_FOOTER ? 2 * SFE_ID3_HEAD : SFE_ID3_HEAD);
}

bool sfe_is_tag(const uint8_t bytes[static 3]) {
    static const char *const starts[] = {"ID3", "TAG", "APE", "LYR"};
    for (size_t i = 0; i < SFE_COUNT(starts); i++)
        if (memcmp(bytes, starts[i], 3) == 0)
            return true;
    return false;
}

bool sfe_is_mpeg_sync(const uint8_t bytes[static 3]) {
    const bool has_layer = (bytes[1] & 0x06) != 0, has_bit_rate = bytes[2] >> 4 != 0x0F;
    return bytes[0] == 0xFF && (bytes[1] & 0xE0) == 0xE0 && has_layer && has_bit_rate;
}

static uint64_t number_at(const uint8_t *bytes, size_t size, bool is_big_endian) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return value;
}

/* Where the last chunk ends. A data chunk of length -1 runs to the end. */
static uint64_t caf_size(int fd, uint64_t file_size) {
    uint64_t at = 8;
    for (uint8_t head[12];
         at < file_size && pread(fd, head, sizeof head, (off_t)at) == sizeof head;) {
        const uint64_t length = number_at(head + 4, 8, true);
        if (length > INT64_MAX / 2)
            return file_size;
        at += sizeof head + length;
    }
    return at;
}

/* 0 if the header does not say. */
static uint64_t stated_size(int fd, const uint8_t *head, uint64_t file_size) {
    if (memcmp(head, "riff", 4) == 0)
        return number_at(head + 16, 8, false);
    if (memcmp(head, "caff", 4) == 0)
        return caf_size(fd, file_size);
    if (memcmp(head, ".snd", 4) == 0)
        return number_at(head + 4, 4, true) + number_at(head + 8, 4, true);
    if (memcmp(head, "RIFF", 4) == 0 || memcmp(head, "RIFX", 4) == 0 ||
        memcmp(head, "FORM", 4) == 0)
        return 8 + number_at(head + 4, 4, head[3] != 'F');
    return 0;
}

static bool size_warning(int fd, uint64_t stated, uint64_t size, sfe_error *warning) {
    uint8_t next[3] = {0};
    if (stated <= LARGEST_BARE_HEADER || stated >= placeholder_length)
        return false;
    if (stated > size + 1)
        sfe_error_set(warning, SFE_W_TRUNCATED,
                      "truncated: the header promises %" PRIu64 " bytes, and %" PRIu64 " are there",
                      stated, size);
    else if (size > stated + LARGEST_PADDING && pread(fd, next, 3, (off_t)stated) == 3 &&
             !sfe_is_tag(next))
        sfe_error_set(warning, SFE_W_SUSPECT,
                      "%" PRIu64
                      " bytes follow the end that its header states, and may be unread audio",
                      size - stated);
    else
        return false;
    return true;
}

static bool ogg_warning(int fd, uint64_t size, sfe_error *warning) {
    enum { HEAD = 27, FLAGS_AT = 5, FIRST_PAGE = 2, LAST_PAGE = 4 };
    uint64_t at = 0;
    uint8_t flags = FIRST_PAGE;
    for (uint8_t page[HEAD + UINT8_MAX] = {0};
         pread(fd, page, sizeof page, (off_t)at) >= HEAD && memcmp(page, "OggS", 4) == 0;) {
        if ((page[FLAGS_AT] & FIRST_PAGE) && !(flags & FIRST_PAGE)) {
            sfe_error_set(warning, SFE_W_SUSPECT,
                          "a chain of Ogg streams: the audio after the first, %" PRIu64
                          " bytes, is left unread; convert it with ffmpeg",
                          size - at);
            return true;
        }
        flags = page[FLAGS_AT];
        at += HEAD + page[HEAD - 1];
        for (size_t i = 0; i < page[HEAD - 1]; i++)
            at += page[HEAD + i];
    }
    if (at <= size && (flags & LAST_PAGE))
        return false;
    sfe_error_set(warning, SFE_W_TRUNCATED, "truncated or damaged: the Ogg stream breaks off");
    return true;
}

bool sfe_container_warning(int fd, sfe_error *warning) {
    struct stat status;
    uint8_t head[24];
    if (fstat(fd, &status) != 0 || pread(fd, head, sizeof head, 0) != sizeof head)
        return false;
    const uint64_t size = (uint64_t)status.st_size;
    if (memcmp(head, "OggS", 4) == 0)
        return ogg_warning(fd, size, warning);
    return size_warning(fd, stated_size(fd, head, size), size, warning);
}
