#include "dsp/audio/ogg.h"

#include "dsp/audio/trailer.h"

#include <ogg/ogg.h>
#include <opus.h>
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

/* Bytes that are not in a page with a good checksum are counted as stray. False at the end. */
static bool next_page(page_reader *reader, int fd, ogg_page *page) {
    for (;;) {
        const long size = ogg_sync_pageseek(&reader->sync, page);
        reader->at += (uint64_t)(size < 0 ? -size : size);
        if (size > 0)
            return true;
        if (size < 0) {
            reader->losses.stray_bytes += (uint64_t)-size;
            continue;
        }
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

static void check_first_stream(page_reader *reader, int fd, uint64_t size) {
    ogg_page page;
    if (!next_page(reader, fd, &page))
        return;
    ogg_stream_init(&reader->stream, ogg_page_serialno(&page));
    reader->is_opus = page.body_len >= 8 && memcmp(page.body, "OpusHead", 8) == 0;
    check_continuity(reader, &page);
    while (!ogg_stream_eos(&reader->stream)) {
        if (!next_page(reader, fd, &page)) {
            reader->losses.is_cut = true;
            return;
        }
        if (ogg_page_bos(&page) || ogg_page_serialno(&page) != reader->stream.serialno) {
            reader->losses.stray_bytes += size - reader->at;
            return;
        }
        check_continuity(reader, &page);
    }
    reader->losses.stray_bytes += sfe_stray_bytes_in(fd, reader->at, size);
}

sfe_losses sfe_losses_of_ogg(int fd, uint64_t size) {
    page_reader reader = {0};
    ogg_sync_init(&reader.sync);
    check_first_stream(&reader, fd, size);
    ogg_stream_clear(&reader.stream);
    ogg_sync_clear(&reader.sync);
    return reader.losses;
}
