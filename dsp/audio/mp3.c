#include "dsp/audio/mp3.h"

#include "dsp/audio/trailer.h"

#include <mpg123.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A frame may keep its bits in those before it: up to 23 of them, at the lowest bit rate. */
enum { FRAMES_BEFORE_A_SEEK = 32, INDEXED_FRAMES = 8192, LARGEST_FRAME = 1441 };

struct sfe_mp3 {
    mpg123_handle *handle;
    int fd;
    long rate;
    int channels;
    off_t stated_length; /* samples */
    const float *ready;  /* decoded, and not yet read */
    size_t ready_count;
    bool is_over;
};

/* The library seeks the first frame however far that is, but then stops at any damage. */
static bool begin(sfe_mp3 *mp3) {
    const long flags = MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_NO_RESYNC;
    mpg123_handle *handle = mp3->handle;
    int encoding;
    mpg123_param(handle, MPG123_ADD_FLAGS, flags, 0);
    mpg123_param(handle, MPG123_PREFRAMES, FRAMES_BEFORE_A_SEEK, 0);
    mpg123_param(handle, MPG123_RESYNC_LIMIT, -1, 0);
    if (lseek(mp3->fd, 0, SEEK_SET) != 0 || mpg123_open_fd(handle, mp3->fd) != MPG123_OK)
        return false;
    if (mpg123_getformat(handle, &mp3->rate, &mp3->channels, &encoding) != MPG123_OK)
        return false;
    mpg123_set_filesize(handle, -1); /* With no size, it cannot estimate a length. */
    mp3->stated_length = mpg123_length(handle);
    return encoding == MPG123_ENC_FLOAT_32;
}

sfe_mp3 *sfe_mp3_open(int fd, int *rate, int *channels, sfe_error *error) {
    sfe_mp3 *mp3 = sfe_allocated(malloc(sizeof *mp3), error);
    if (!mp3)
        return NULL;
    *mp3 = (sfe_mp3){.handle = mpg123_new(NULL, NULL), .fd = fd};
    if (!mp3->handle || !begin(mp3)) {
        sfe_error_set(error, SFE_E_CODEC, "no MPEG audio frame");
        sfe_mp3_close(mp3);
        return NULL;
    }
    *rate = (int)mp3->rate;
    *channels = mp3->channels;
    return mp3;
}

void sfe_mp3_close(sfe_mp3 *mp3) {
    if (mp3)
        mpg123_delete(mp3->handle);
    free(mp3);
}

/* Whether the library has gone on to a frame of the same rate and channels. */
static bool is_frame(const sfe_mp3 *mp3, int status) {
    long rate;
    int channels;
    if (status != MPG123_NEW_FORMAT)
        return status == MPG123_OK;
    return mpg123_getformat(mp3->handle, &rate, &channels, NULL) == MPG123_OK &&
           rate == mp3->rate && channels == mp3->channels;
}

/* False once there are no more samples. */
static bool fill(sfe_mp3 *mp3) {
    while (mp3->ready_count == 0 && !mp3->is_over) {
        unsigned char *bytes = NULL;
        size_t size = 0;
        mp3->is_over = !is_frame(mp3, mpg123_decode_frame(mp3->handle, NULL, &bytes, &size));
        mp3->ready = (const float *)bytes;
        mp3->ready_count = size / sizeof(float) / (size_t)mp3->channels;
    }
    return mp3->ready_count > 0;
}

size_t sfe_mp3_read(sfe_mp3 *mp3, float *samples, size_t room) {
    const size_t channels = (size_t)mp3->channels;
    size_t count = 0;
    while (count < room && fill(mp3)) {
        const size_t part = sfe_min(room - count, mp3->ready_count);
        memcpy(samples + count * channels, mp3->ready, part * channels * sizeof *samples);
        mp3->ready += part * channels;
        mp3->ready_count -= part;
        count += part;
    }
    return count;
}

/* A decoder's last bits depend on what it has read, so a new one takes over, with only the old
 * one's index of frames. */
int64_t sfe_mp3_seek(sfe_mp3 *mp3, int64_t position) {
    mpg123_handle *old = mp3->handle;
    off_t *offsets, step;
    size_t count;
    *mp3 = (sfe_mp3){.handle = mpg123_new(NULL, NULL), .fd = mp3->fd};
    const bool is_open = mp3->handle && begin(mp3);
    if (is_open && mpg123_index(old, &offsets, &step, &count) == MPG123_OK && count > 0)
        mpg123_set_index(mp3->handle, offsets, step, count);
    mpg123_delete(old);
    mpg123_param(mp3->handle, MPG123_INDEX_SIZE, INDEXED_FRAMES, 0);
    if (!is_open || mpg123_seek(mp3->handle, position, SEEK_SET) < 0 || !fill(mp3))
        return -1;
    /* Past the first of several joined files, it lands at the start of a frame. */
    return mpg123_tell(mp3->handle);
}

int64_t sfe_mp3_stated_length(const sfe_mp3 *mp3) {
    return mp3->stated_length > 0 ? mp3->stated_length : 0;
}

static bool has_frames_past_damage(const sfe_mp3 *mp3) {
    mpg123_param(mp3->handle, MPG123_REMOVE_FLAGS, MPG123_NO_RESYNC, 0);
    return is_frame(mp3, mpg123_framebyframe_next(mp3->handle));
}

/* Where a WAV's frames should begin: after the last "data" before the first of them. */
static uint64_t start_of_data(int fd, uint64_t first_frame) {
    char bytes[8191];
    const uint64_t from = first_frame - sfe_min(first_frame, sizeof bytes);
    for (ssize_t at = pread(fd, bytes, first_frame - from, (off_t)from) - 8; at >= 0; at--)
        if (memcmp(bytes + at, "data", 4) == 0)
            return from + (uint64_t)at + 8;
    return 0;
}

sfe_losses sfe_mp3_losses(sfe_mp3 *mp3, uint64_t size, bool is_in_wav) {
    const off_t start = mpg123_framepos(mp3->handle);
    off_t end = start;
    size_t largest_frame = 0;
    struct mpg123_frameinfo frame;
    while (is_frame(mp3, mpg123_framebyframe_next(mp3->handle)) &&
           mpg123_info(mp3->handle, &frame) == MPG123_OK) {
        end = mpg123_framepos(mp3->handle) + frame.framesize;
        largest_frame = sfe_max(largest_frame, (size_t)frame.framesize);
    }
    const uint64_t expected = is_in_wav ? start_of_data(mp3->fd, (uint64_t)start) : 0;
    const uint64_t before = sfe_stray_bytes_in(mp3->fd, expected, (uint64_t)start);
    const uint64_t after = sfe_stray_bytes_in(mp3->fd, (uint64_t)end, size);
    const bool is_damaged = after > 0 && has_frames_past_damage(mp3);
    sfe_mp3_seek(mp3, 0);
    /* An Info frame or a part of a frame may come first. */
    if (before > (mp3->stated_length > 0 ? 2 * (size_t)LARGEST_FRAME : largest_frame))
        return (sfe_losses){.is_damaged = true, .stray_bytes = before + after};
    if (is_damaged || after > SFE_MAX_UNKNOWN_TAG)
        return (sfe_losses){.is_damaged = true, .stray_bytes = after};
    return (sfe_losses){.is_cut = after > 0};
}
