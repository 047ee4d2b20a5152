#include "dsp/audio/sound_file.h"

#include "common/lock.h"
#include "dsp/audio/ffmpeg.h"
#include "dsp/audio/magic.h"
#include "dsp/audio/mp3.h"
#include "dsp/audio/ogg.h"
#include "dsp/audio/trailer.h"

#include <fcntl.h>
#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A decoder may have read this far past the audio that it has given. */
enum { READ_AHEAD_BYTES = 65536 };

struct sfe_sound_file {
    int fd;
    uint64_t size, magic_at; /* bytes */
    sfe_mp3 *mp3;            /* if set, `sndfile` is not used */
    sfe_ffmpeg *ffmpeg;      /* if set, `sndfile` reads its output */
    SNDFILE *sndfile;
    SF_INFO info;
    int64_t position;
    sfe_losses losses;
    bool has_magic, is_over, has_decoder_failed, has_failed;
};

void sfe_sound_file_close(sfe_sound_file *file) {
    if (!file)
        return;
    sfe_mp3_close(file->mp3);
    if (file->sndfile)
        sf_close(file->sndfile);
    sfe_ffmpeg_close(file->ffmpeg);
    if (file->fd >= 0)
        close(file->fd);
    free(file);
}

static bool is_type(const sfe_sound_file *file, int type) {
    return (file->info.format & SF_FORMAT_TYPEMASK) == type;
}

/* libsndfile is asked for no more than it has, or it would read on past the audio. */
static size_t decode(sfe_sound_file *file, float *samples, size_t room) {
    size_t count;
    if (file->mp3) {
        count = sfe_mp3_read(file->mp3, samples, room);
    } else {
        room = sfe_min(room, (size_t)(file->info.frames - file->position));
        count = (size_t)sf_readf_float(file->sndfile, samples, (sf_count_t)room);
        file->has_decoder_failed |= room > 0 && sf_error(file->sndfile) != SF_ERR_NO_ERROR;
    }
    file->position += (int64_t)count;
    return count;
}

/* Returns how many samples were left. */
static int64_t decode_the_rest(sfe_sound_file *file) {
    float unwanted[4096];
    const int64_t start = file->position;
    while (decode(file, unwanted, SFE_COUNT(unwanted) / (size_t)file->info.channels) > 0)
        continue;
    return file->position - start;
}

/* In samples; 0 if the file does not say. */
static int64_t stated_length(const sfe_sound_file *file) {
    if (file->mp3)
        return sfe_mp3_stated_length(file->mp3);
    const bool is_framed = is_type(file, SF_FORMAT_FLAC) || is_type(file, SF_FORMAT_OGG);
    return is_framed && file->info.frames != SF_COUNT_MAX ? file->info.frames : 0;
}

/* The decoder stops alike at damage and at an early end. After damage, more of the file follows. */
static sfe_losses losses_of_flac(sfe_sound_file *file, uint64_t stop) {
    const int64_t stated = stated_length(file);
    const uint64_t unread = file->size - stop;
    if (!file->has_decoder_failed && file->position >= stated)
        return (sfe_losses){.stray_bytes = unread > READ_AHEAD_BYTES ? unread : 0};
    const bool has_last_sample = stated > 0 && sf_seek(file->sndfile, stated - 1, SEEK_SET) >= 0;
    return (sfe_losses){.is_cut = true, .is_damaged = has_last_sample, .stray_bytes = unread};
}

/* Adds what shows only once the decoder has stopped. */
static void find_losses(sfe_sound_file *file) {
    const bool goes_on = decode_the_rest(file) > 0;
    const uint64_t stop = file->ffmpeg ? 0 : (uint64_t)lseek(file->fd, 0, SEEK_CUR);
    if (file->mp3) {
        file->losses = sfe_mp3_losses(file->mp3, file->size);
        return;
    }
    if (is_type(file, SF_FORMAT_OGG))
        return;
    if (is_type(file, SF_FORMAT_FLAC))
        file->losses = losses_of_flac(file, stop);
    else if (!file->ffmpeg)
        file->losses = sfe_losses_by_size(file->fd, file->size, stop);
    file->losses.is_damaged |= goes_on && file->has_decoder_failed;
    if (!file->has_magic)
        return;
    const uint64_t from = stop - sfe_min(stop, READ_AHEAD_BYTES);
    const uint64_t joined = sfe_joined_bytes(file->fd, file->size, file->magic_at, from);
    file->losses.stray_bytes = sfe_max(file->losses.stray_bytes, joined);
}

/* The one rule: any loss is a failure, unless the file merely ends too soon. */
static bool check_losses(sfe_sound_file *file, sfe_error *error) {
    const double longest_waver = 0.02; /* seconds, between a stated length and the true one */
    const sfe_losses *losses = &file->losses;
    const double stated = (double)stated_length(file) / file->info.samplerate;
    const double decoded = (double)file->position / file->info.samplerate;
    const bool is_short = decoded + longest_waver < stated;
    const bool is_only_cut = losses->is_cut && !losses->is_damaged && losses->stray_bytes == 0;
    if (is_short && !is_only_cut)
        return sfe_fail(error, SFE_E_AUDIO, "damaged: it holds %.2f s, and %.2f s could be decoded",
                        stated, decoded);
    if (losses->stray_bytes > 0) {
        const double used = (double)(file->size - losses->stray_bytes);
        const double byte_rate = decoded > 0 ? used / decoded : sf_current_byterate(file->sndfile);
        sfe_explain_stray_bytes(losses->stray_bytes, byte_rate, error);
        return false;
    }
    if (losses->is_damaged)
        return sfe_fail(error, SFE_E_AUDIO, "damaged: a part of its %.2f s cannot be decoded",
                        decoded);
    return !file->ffmpeg ||
           sfe_ffmpeg_finish(file->ffmpeg, file->info.samplerate, &file->losses.is_cut, error);
}

static bool finish(sfe_sound_file *file, sfe_error *error) {
    file->is_over = true;
    find_losses(file);
    file->has_failed = !check_losses(file, error);
    return !file->has_failed;
}

/* libsndfile closes the descriptor of a failed open whatever it is told, so it gets its own. */
static bool open_sndfile(sfe_sound_file *file, int fd, sfe_error *error) {
    sfe_lock();
    file->sndfile = sf_open_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), SFM_READ, &file->info, SF_TRUE);
    const bool is_unknown = sf_error(NULL) == SF_ERR_UNRECOGNISED_FORMAT;
    if (!file->sndfile)
        sfe_error_set(error, is_unknown ? SFE_E_CODEC : SFE_E_AUDIO, "cannot decode the audio: %s",
                      sf_strerror(NULL));
    sfe_unlock();
    return file->sndfile != NULL;
}

static bool open_mp3(sfe_sound_file *file, sfe_error *error) {
    file->mp3 = sfe_mp3_open(file->fd, &file->info.samplerate, &file->info.channels, error);
    file->info.seekable = true;
    return file->mp3 != NULL;
}

static bool open_ffmpeg(sfe_sound_file *file, const char *format, sfe_error *error) {
    file->ffmpeg = sfe_ffmpeg_start(file->fd, format, error);
    if (!file->ffmpeg)
        return false;
    if (strcmp(format, "AMR") == 0)
        file->losses = sfe_losses_of_amr(file->fd, file->size);
    return open_sndfile(file, sfe_ffmpeg_output(file->ffmpeg), error);
}

static bool open_decoder(sfe_sound_file *file, const char *path, sfe_error *error) {
    uint8_t start[SFE_MAGIC_BYTES] = {0};
    while (pread(file->fd, start, sizeof start, (off_t)file->magic_at) == sizeof start &&
           sfe_id3_size(start))
        file->magic_at += sfe_id3_size(start);
    const sfe_audio_format *format = sfe_audio_format_of(start);
    const bool may_be_mp3 =
        sfe_is_mpeg_sync(start) || file->magic_at > 0 || sfe_text_ends_with(path, ".mp3");
    file->has_magic = format != NULL;
    file->magic_at += format ? format->offset : 0;
    if (format && format->reader == SFE_NEEDS_FFMPEG)
        return open_ffmpeg(file, format->name, error);
    if (!format && sfe_text_ends_with(path, ".aac"))
        return open_ffmpeg(file, "AAC", error);
    if (!format && may_be_mp3)
        return open_mp3(file, error);
    lseek(file->fd, 0, SEEK_SET);
    if (!open_sndfile(file, file->fd, error))
        return false;
    if (is_type(file, SF_FORMAT_OGG))
        file->losses = sfe_losses_of_ogg(file->fd, file->size);
    return (file->info.format & SF_FORMAT_SUBMASK) != SF_FORMAT_MPEG_LAYER_III ||
           open_mp3(file, error);
}

static bool open_file(sfe_sound_file *file, const char *path, sfe_error *error) {
    uint8_t start[SFE_QUOTED_BYTES];
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return sfe_fail_system(error, path, "read");
    file->size = (uint64_t)status.st_size;
    if (!open_decoder(file, path, error)) {
        const ssize_t size = pread(file->fd, start, sizeof start, 0);
        if (error->code == SFE_E_CODEC && size > 0)
            sfe_explain_not_audio(start, (size_t)size, SFE_E_AUDIO, error);
        return false;
    }
    /* A segment would not reach the end, where losses are otherwise reported. */
    const bool has_losses = file->losses.is_damaged || file->losses.stray_bytes > 0;
    return !has_losses || finish(file, error);
}

sfe_sound_file *sfe_sound_file_open(int fd, const char *path, sfe_error *error) {
    sfe_sound_file *file = sfe_allocated(malloc(sizeof *file), error);
    if (!file)
        return NULL;
    *file = (sfe_sound_file){.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    if (open_file(file, path, error))
        return file;
    sfe_sound_file_close(file);
    return NULL;
}

int sfe_sound_file_rate(const sfe_sound_file *file) {
    return file->info.samplerate;
}

int sfe_sound_file_channels(const sfe_sound_file *file) {
    return file->info.channels;
}

bool sfe_sound_file_read(sfe_sound_file *file, float *samples, size_t room, size_t *count,
                         sfe_error *error) {
    *count = 0;
    if (file->is_over)
        return true;
    *count = decode(file, samples, room);
    const bool is_at_fault =
        file->has_decoder_failed || (file->ffmpeg && sfe_ffmpeg_has_complained(file->ffmpeg));
    return (*count == room && !is_at_fault) || finish(file, error);
}

double sfe_sound_file_earliest(const sfe_sound_file *file) {
    if (file->has_failed || file->has_decoder_failed)
        return INFINITY;
    return file->info.seekable ? 0 : (double)file->position / file->info.samplerate;
}

static bool decode_up_to(sfe_sound_file *file, int64_t position, sfe_error *error) {
    float unwanted[4096];
    const size_t room = SFE_COUNT(unwanted) / (size_t)file->info.channels;
    for (size_t count; file->position < position && !file->is_over;) {
        const size_t wanted = sfe_min(room, (size_t)(position - file->position));
        if (!sfe_sound_file_read(file, unwanted, wanted, &count, error))
            return false;
    }
    return true;
}

bool sfe_sound_file_seek(sfe_sound_file *file, int64_t position, bool *is_reached,
                         sfe_error *error) {
    if (file->info.seekable) {
        file->is_over = false;
        file->position = file->mp3 ? sfe_mp3_seek(file->mp3, position)
                                   : sf_seek(file->sndfile, position, SEEK_SET);
        file->has_failed = file->position < 0;
    }
    if (!file->has_failed && !decode_up_to(file, position, error))
        return false;
    *is_reached = file->position == position;
    return true;
}

bool sfe_sound_file_warning(const sfe_sound_file *file, sfe_error *warning) {
    if (!file->is_over || !file->losses.is_cut)
        return false;
    sfe_error_set(warning, SFE_W_TRUNCATED, "truncated: it breaks off after %.2f s",
                  (double)file->position / file->info.samplerate);
    return true;
}
