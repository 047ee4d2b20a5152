#include "dsp/audio/trailer.h"

#include "dsp/audio/magic.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_HEAD = 8, ID3V1_BYTES = 128, APE_HEAD = 32, APE_SIZE_AT = 12 };

static bool starts_with(const sfe_trailer *trailer, const char *tag) {
    return memcmp(trailer->head, tag, strlen(tag)) == 0;
}

static size_t head_size(const sfe_trailer *trailer) {
    const bool is_long = starts_with(trailer, "ID3") || starts_with(trailer, "APETAGEX");
    return is_long ? sizeof trailer->head : CHUNK_HEAD;
}

/* A second file, or a second run of samples, is audio however well it is framed. */
static bool is_metadata_chunk(const sfe_trailer *trailer) {
    for (size_t i = 0; i < 4; i++)
        if (trailer->head[i] < ' ' || trailer->head[i] > '~')
            return false;
    return !starts_with(trailer, "data") && !sfe_audio_format_of(trailer->head);
}

/* The size of the tag or chunk whose head is held, or 0 if it is neither. */
static uint64_t piece_size(const sfe_trailer *trailer) {
    if (sfe_id3_size(trailer->head))
        return sfe_id3_size(trailer->head);
    if (starts_with(trailer, "TAG"))
        return ID3V1_BYTES;
    if (starts_with(trailer, "APETAGEX"))
        return APE_HEAD + sfe_read_unsigned(trailer->head + APE_SIZE_AT, 4, false);
    if (is_metadata_chunk(trailer))
        return CHUNK_HEAD + sfe_read_unsigned(trailer->head + 4, 4, trailer->is_big_endian);
    return 0;
}

static void take_head(sfe_trailer *trailer) {
    const uint64_t size = piece_size(trailer);
    /* The byte that pads a chunk of odd length is not always a zero. */
    if (size == 0 && !trailer->has_skipped_pad) {
        trailer->has_skipped_pad = true;
        memmove(trailer->head, trailer->head + 1, --trailer->held);
        return;
    }
    trailer->is_astray = size == 0;
    trailer->piece_start = trailer->piece_end;
    trailer->piece_end = trailer->size - trailer->held + size;
    trailer->held = 0;
    trailer->has_skipped_pad = false;
}

void sfe_trailer_push(sfe_trailer *trailer, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        const bool is_inside_piece = trailer->size++ < trailer->piece_end;
        const bool is_padding = trailer->held == 0 && bytes[i] == 0;
        if (trailer->is_astray || is_inside_piece || is_padding)
            continue;
        trailer->head[trailer->held++] = bytes[i];
        if (trailer->held >= head_size(trailer))
            take_head(trailer);
    }
}

uint64_t sfe_trailer_stray_bytes(const sfe_trailer *trailer) {
    /* Samples may look like the head of a chunk, but seldom like that of one which fits. */
    const bool overruns = trailer->piece_end > trailer->size + 1;
    return trailer->is_astray || overruns ? trailer->size - trailer->piece_start : 0;
}

uint64_t sfe_stray_bytes_in(int fd, uint64_t start, uint64_t end) {
    uint8_t block[4096] = {0};
    if (start >= end || pread(fd, block, 4, 0) != 4)
        return 0;
    const bool is_big_endian = memcmp(block, "RIFX", 4) == 0 || memcmp(block, "FORM", 4) == 0;
    sfe_trailer trailer = {.is_big_endian = is_big_endian};
    uint64_t at = start;
    while (at < end && !trailer.is_astray) {
        const ssize_t size = pread(fd, block, sfe_min(sizeof block, end - at), (off_t)at);
        if (size <= 0)
            break;
        sfe_trailer_push(&trailer, block, (size_t)size);
        at += (uint64_t)size;
    }
    return sfe_trailer_stray_bytes(&trailer) + (end - at);
}

bool sfe_check_stray_bytes(uint64_t bytes, double bytes_a_second, sfe_error *error) {
    char seconds[48] = "";
    if (bytes == 0 || (double)bytes < 0.01 * bytes_a_second)
        return true;
    if (bytes_a_second > 0)
        snprintf(seconds, sizeof seconds, ", or about %.2f s,", (double)bytes / bytes_a_second);
    return sfe_fail(error, SFE_E_AUDIO,
                    "%" PRIu64 " bytes%s would be missing: the file is damaged, several files are "
                    "joined in it, or its header's length is stale",
                    bytes, seconds);
}
