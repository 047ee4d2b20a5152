#include "dsp/audio/mp3.h"

#include "dsp/audio/container.h"

#include <mpg123.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A frame may keep its bits in those before it: up to 23 of them, at the lowest bit rate. */
enum { FRAMES_BEFORE_A_SEEK = 32, INDEXED_FRAMES = 8192 };

struct sfe_mp3 {
    mpg123_handle *handle;
    int fd;
    long rate;
    int channels;
    off_t stated_length; /* samples; negative unless a Xing or Info frame gives it */
    off_t frame_end;     /* bytes; 0 until a frame is decoded */
    const float *ready;  /* decoded, and not yet read */
    size_t ready_count;
    bool is_over, is_other_format;
    const char *fault;
};

bool sfe_mp3_is_in(int fd) {
    uint8_t head[SFE_ID3_HEAD];
    for (off_t at = 0; pread(fd, head, sizeof head, at) == sizeof head;
         at += (off_t)sfe_id3_size(head))
        if (sfe_id3_size(head) == 0)
            return sfe_is_mpeg_sync(head);
    return false;
}

static bool begin(sfe_mp3 *mp3) {
    mpg123_handle *handle = mp3->handle;
    int encoding;
    mpg123_param(handle, MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS, 0);
    mpg123_param(handle, MPG123_PREFRAMES, FRAMES_BEFORE_A_SEEK, 0);
    mpg123_param(handle, MPG123_RESYNC_LIMIT, -1, 0); /* or a long gap would be the end */
    if (lseek(mp3->fd, 0, SEEK_SET) != 0 || mpg123_open_fd(handle, mp3->fd) != MPG123_OK)
        return false;
    if (mpg123_getformat(handle, &mp3->rate, &mp3->channels, &encoding) != MPG123_OK)
        return false;
    mpg123_set_filesize(handle, -1); /* with no size, it cannot estimate a length */
    mp3->stated_length = mpg123_length(handle);
    return encoding == MPG123_ENC_FLOAT_32;
}

sfe_mp3 *sfe_mp3_open(int fd, int *rate, int *channels, sfe_error *error) {
    sfe_mp3 *mp3 = sfe_allocated(malloc(sizeof *mp3), error);
    if (!mp3)
        return NULL;
    *mp3 = (sfe_mp3){.handle = mpg123_new(NULL, NULL), .fd = fd};
    if (!mp3->handle || !begin(mp3)) {
        sfe_error_set(error, SFE_E_AUDIO,
                      "it starts as an MP3 does, but has no frame to decode; declare headerless "
                      "PCM, as in --raw s16le:16000:1");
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

/* Whether the bytes after the last frame are no tag. Zeros are padding only at the end. */
static bool has_stray_bytes(const sfe_mp3 *mp3, bool is_at_end) {
    uint8_t next[3] = {0};
    if (mp3->frame_end == 0 || pread(mp3->fd, next, sizeof next, mp3->frame_end) <= 0)
        return false;
    return next[0] ? !sfe_is_tag(next) : !is_at_end;
}

static void end(sfe_mp3 *mp3) {
    mp3->is_over = true;
    if (mp3->stated_length > 0 ? mpg123_tell(mp3->handle) < mp3->stated_length
                               : has_stray_bytes(mp3, true))
        mp3->fault = "truncated or damaged: the MP3 breaks off";
}

static bool has_same_format(const sfe_mp3 *mp3) {
    long rate;
    int channels;
    return mpg123_getformat(mp3->handle, &rate, &channels, NULL) == MPG123_OK &&
           rate == mp3->rate && channels == mp3->channels;
}

static void decode_frame(sfe_mp3 *mp3) {
    struct mpg123_frameinfo frame;
    unsigned char *bytes;
    size_t size;
    const int status = mpg123_decode_frame(mp3->handle, NULL, &bytes, &size);
    if (status == MPG123_NEW_FORMAT) {
        mp3->is_other_format = !has_same_format(mp3);
        return;
    }
    if (status != MPG123_OK || mpg123_info(mp3->handle, &frame) != MPG123_OK) {
        end(mp3);
        return;
    }
    const off_t start = mpg123_framepos(mp3->handle);
    if (start > mp3->frame_end && has_stray_bytes(mp3, false))
        mp3->fault =
            "damaged: bytes between the MP3's frames are skipped, so later times may be early";
    mp3->frame_end = start + frame.framesize;
    if (mp3->is_other_format) {
        mp3->fault = "frames at another rate, or with other channels, are left unread";
        return;
    }
    mp3->ready = (const float *)bytes;
    mp3->ready_count = size / sizeof(float) / (size_t)mp3->channels;
}

size_t sfe_mp3_read(sfe_mp3 *mp3, float *samples, size_t room) {
    const size_t channels = (size_t)mp3->channels;
    size_t count = 0;
    while (count < room && !mp3->is_over) {
        if (mp3->ready_count == 0) {
            decode_frame(mp3);
            continue;
        }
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
bool sfe_mp3_seek(sfe_mp3 *mp3, int64_t position) {
    mpg123_handle *old = mp3->handle;
    off_t *offsets, step;
    size_t count;
    *mp3 = (sfe_mp3){.handle = mpg123_new(NULL, NULL), .fd = mp3->fd};
    const bool is_open = mp3->handle && begin(mp3);
    if (is_open && mpg123_index(old, &offsets, &step, &count) == MPG123_OK && count > 0)
        mpg123_set_index(mp3->handle, offsets, step, count);
    mpg123_delete(old);
    mpg123_param(mp3->handle, MPG123_INDEX_SIZE, INDEXED_FRAMES, 0);
    return is_open && mpg123_seek(mp3->handle, position, SEEK_SET) == position;
}

bool sfe_mp3_warning(const sfe_mp3 *mp3, sfe_error *warning) {
    if (mp3->fault)
        sfe_error_set(warning, SFE_W_TRUNCATED, "%s", mp3->fault);
    return mp3->fault != NULL;
}
