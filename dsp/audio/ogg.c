/* Checks the pages of an Ogg file, since libsndfile passes over a bad one and stops at the end of
 * the first stream of a chain. */
#include "dsp/audio/container.h"

#include "dsp/audio/trailer.h"

#include <ogg/ogg.h>
#include <opus.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Opus counts time at 48 kHz. A clock that was copied from WebM wavers by less than a packet. */
enum { OPUS_RATE = 48000, LONGEST_WAVER = OPUS_RATE / 50, READ_BYTES = 65536 };

typedef struct {
    ogg_sync_state sync;
    ogg_stream_state stream;
    uint64_t bytes_read, at;
    bool is_opus;
    int64_t clock; /* samples, by the latest page of audio; 0 before the first */
    sfe_losses losses;
} page_reader;

/* Passes over bytes that are in no page with a good checksum. False at the end. */
static bool next_page(page_reader *reader, int fd, ogg_page *page) {
    for (;;) {
        const long size = ogg_sync_pageseek(&reader->sync, page);
        reader->at += (uint64_t)labs(size);
        if (size > 0)
            return true;
        if (size < 0)
            continue;
        char *room = ogg_sync_buffer(&reader->sync, READ_BYTES);
        const ssize_t count = room ? pread(fd, room, READ_BYTES, (off_t)reader->bytes_read) : 0;
        if (count <= 0)
            return false;
        ogg_sync_wrote(&reader->sync, count);
        reader->bytes_read += (uint64_t)count;
    }
}

/* A recording of a broadcast skips from its headers to the middle, so a gap there is no loss. */
static void check_continuity(page_reader *reader, ogg_page *page) {
    const bool has_begun = reader->clock > 0;
    int64_t samples = 0;
    ogg_packet packet;
    ogg_stream_pagein(&reader->stream, page);
    for (int status; (status = ogg_stream_packetout(&reader->stream, &packet)) != 0;) {
        if (status < 0)
            reader->losses.is_damaged |= has_begun;
        else if (reader->is_opus)
            samples += opus_packet_get_nb_samples(packet.packet, (int)packet.bytes, OPUS_RATE);
    }
    const int64_t clock = ogg_page_granulepos(page);
    if (clock <= 0)
        return;
    if (reader->is_opus && has_begun && clock - reader->clock >= samples + LONGEST_WAVER)
        reader->losses.is_damaged = true;
    reader->clock = clock;
}

/* Streams that start together, as audio and its cover do, are mixed. A later start is a chain. */
static void check_first_stream(page_reader *reader, int fd, uint64_t size) {
    sfe_losses *losses = &reader->losses;
    ogg_page page;
    if (!next_page(reader, fd, &page))
        return;
    ogg_stream_init(&reader->stream, ogg_page_serialno(&page));
    reader->is_opus = page.body_len >= 8 && memcmp(page.body, "OpusHead", 8) == 0;
    check_continuity(reader, &page);
    uint64_t end = reader->at;
    for (bool has_data = false; next_page(reader, fd, &page); end = reader->at) {
        const bool is_ours = ogg_page_serialno(&page) == reader->stream.serialno;
        const bool is_over = ogg_stream_eos(&reader->stream);
        if ((has_data && ogg_page_bos(&page)) || (is_ours && is_over)) {
            losses->stray_bytes += size - end;
            return;
        }
        has_data |= !ogg_page_bos(&page);
        losses->stray_bytes += reader->at - end - (uint64_t)(page.header_len + page.body_len);
        if (is_ours)
            check_continuity(reader, &page);
    }
    losses->is_cut = !ogg_stream_eos(&reader->stream);
    if (losses->is_cut)
        losses->stray_bytes += reader->at - end;
    else if (sfe_stray_bytes_in(fd, end, size) > SFE_MAX_UNKNOWN_TAG)
        losses->stray_bytes += size - end;
}

sfe_losses sfe_losses_of_ogg(int fd, uint64_t size) {
    page_reader reader = {0};
    ogg_sync_init(&reader.sync);
    check_first_stream(&reader, fd, size);
    ogg_stream_clear(&reader.stream);
    ogg_sync_clear(&reader.sync);
    return reader.losses;
}
