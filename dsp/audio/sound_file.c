#include "dsp/audio/sound_file.h"

#include "common/lock.h"
#include "common/temporary.h"
#include "dsp/audio/ffmpeg.h"
#include "dsp/audio/magic.h"
#include "dsp/audio/mp3.h"
#include "dsp/audio/trailer.h"

#include <fcntl.h>
#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct sfe_sound_file {
    int fd;
    uint64_t size, scratch_size; /* bytes */
    sfe_mp3 *mp3;                /* if set, `sndfile` is not used */
    SNDFILE *sndfile;
    SF_INFO info;
    int64_t position;
    sfe_losses losses;
    sfe_ffmpeg_report ffmpeg;
    bool is_checked; /* its losses were found before any audio was decoded */
    bool is_over, has_decoder_failed;
    sfe_error failure; /* of the whole file */
};

void sfe_sound_file_close(sfe_sound_file *file) {
    if (!file)
        return;
    sfe_mp3_close(file->mp3);
    if (file->sndfile)
        sf_close(file->sndfile);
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
        const bool has_failed = room > 0 && sf_error(file->sndfile) != SF_ERR_NO_ERROR;
        file->has_decoder_failed |= has_failed && !file->is_checked;
    }
    file->position += (int64_t)count;
    return count;
}

/* Returns how many samples there still were. */
static int64_t decode_the_rest(sfe_sound_file *file) {
    float unwanted[4096];
    const int64_t start = file->position;
    while (decode(file, unwanted, SFE_COUNT(unwanted) / (size_t)file->info.channels) > 0)
        continue;
    return file->position - start;
}

/* Returns a count of samples, or 0 if the file does not say. */
static int64_t stated_length(const sfe_sound_file *file) {
    if (file->mp3)
        return sfe_mp3_stated_length(file->mp3);
    const bool is_framed = is_type(file, SF_FORMAT_FLAC) || is_type(file, SF_FORMAT_OGG);
    return is_framed && file->info.frames != SF_COUNT_MAX ? file->info.frames : 0;
}

/* The decoder stops alike at damage and at an early end. After damage, more of the file follows. */
static sfe_losses losses_of_flac(sfe_sound_file *file, uint64_t stop) {
    const int64_t stated = stated_length(file);
    const uint64_t unread = sfe_stray_bytes_in(file->fd, stop, file->size);
    const bool is_short = file->position < stated;
    const bool is_tag = unread <= SFE_MAX_UNKNOWN_TAG;
    if (!file->has_decoder_failed)
        return (sfe_losses){.is_cut = is_short, .stray_bytes = is_tag ? 0 : unread};
    const bool has_last_sample = stated > 0 && sf_seek(file->sndfile, stated - 1, SEEK_SET) >= 0;
    return (sfe_losses){.is_cut = true, .is_damaged = has_last_sample, .stray_bytes = unread};
}

/* Adds what shows only once the decoder has stopped. */
static void find_losses(sfe_sound_file *file) {
    const bool goes_on = decode_the_rest(file) > 0;
    const int64_t stated = stated_length(file);
    if (file->mp3 && file->position <= stated)
        file->losses.is_cut = file->position < stated;
    const uint64_t stop = (uint64_t)lseek(file->fd, 0, SEEK_CUR);
    if (!file->is_checked)
        file->losses = is_type(file, SF_FORMAT_FLAC)
                           ? losses_of_flac(file, stop)
                           : sfe_losses_by_size(file->fd, file->size, stop);
    file->losses.is_damaged |= goes_on;
}

/* The one rule: any loss is a failure, unless the file merely ends too soon. */
static bool check_losses(const sfe_sound_file *file, sfe_error *error) {
    const double shortest_packet = 0.02, longest_waver = 0.05; /* seconds */
    const sfe_losses *losses = &file->losses;
    const double rate = file->info.samplerate;
    const double stated = (double)stated_length(file) / rate,
                 decoded = (double)file->position / rate;
    const bool is_only_cut = losses->is_cut && !losses->is_damaged && losses->stray_bytes == 0;
    if (decoded + longest_waver < stated && !is_only_cut)
        return sfe_fail(error, SFE_E_AUDIO, "damaged: it holds %.2f s, and %.2f s could be decoded",
                        stated, decoded);
    const double used = (double)(file->size - losses->stray_bytes);
    const double byte_rate = decoded > 0 ? used / decoded : sf_current_byterate(file->sndfile);
    if (!sfe_check_stray_bytes(losses->stray_bytes, byte_rate, error))
        return false;
    if (*file->ffmpeg.complaint)
        return sfe_fail(
            error, SFE_E_AUDIO, "damaged: at least %.2f s would be missing (ffmpeg says: %s)",
            fmax(file->ffmpeg.gap_samples / rate, shortest_packet), file->ffmpeg.complaint);
    if (losses->is_damaged)
        return sfe_fail(error, SFE_E_AUDIO, "damaged: a part of its %.2f s cannot be decoded",
                        decoded);
    return true;
}

static bool finish(sfe_sound_file *file, sfe_error *error) {
    file->is_over = true;
    find_losses(file);
    return check_losses(file, error);
}

/* libsndfile closes the descriptor of a failed open whatever it is told, so it gets its own. */
static bool open_sndfile(sfe_sound_file *file, int fd, sfe_error *error) {
    if (file->sndfile)
        sf_close(file->sndfile);
    file->info = (SF_INFO){0};
    file->position = 0;
    lseek(fd, 0, SEEK_SET);
    sfe_lock();
    file->sndfile = sf_open_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), SFM_READ, &file->info, SF_TRUE);
    const bool is_unknown = sf_error(NULL) == SF_ERR_UNRECOGNISED_FORMAT;
    if (!file->sndfile)
        sfe_error_set(error, is_unknown ? SFE_E_CODEC : SFE_E_AUDIO, "cannot decode the audio: %s",
                      sf_strerror(NULL));
    sfe_unlock();
    return file->sndfile != NULL;
}

static bool open_mp3(sfe_sound_file *file, bool is_in_wav, sfe_error *error) {
    file->mp3 = sfe_mp3_open(file->fd, &file->info.samplerate, &file->info.channels, error);
    if (!file->mp3)
        return false;
    file->info.seekable = file->is_checked = true;
    file->losses = sfe_mp3_losses(file->mp3, file->size, is_in_wav);
    return true;
}

static bool open_ffmpeg(sfe_sound_file *file, const char *format, sfe_error *error) {
    const int decoded = sfe_scratch_file("decode a recording", error);
    if (decoded < 0)
        return false;
    const bool is_decoded = sfe_ffmpeg_decode(file->fd, format, decoded, &file->ffmpeg, error);
    file->scratch_size = (uint64_t)lseek(decoded, 0, SEEK_END);
    const bool is_open = is_decoded && open_sndfile(file, decoded, error);
    close(decoded);
    file->losses.is_cut = file->ffmpeg.is_cut;
    if (strcmp(format, "AMR") == 0)
        file->losses = sfe_losses_of_amr(file->fd, file->size);
    file->losses.is_damaged = *file->ffmpeg.complaint != '\0';
    file->is_checked = true;
    return is_open;
}

/* Joined files show in that the first one's magic number recurs. */
static bool open_by_magic(sfe_sound_file *file, const sfe_audio_format *format, uint64_t start,
                          sfe_error *error) {
    const bool is_open = format->reader == SFE_NEEDS_FFMPEG ? open_ffmpeg(file, format->name, error)
                                                            : open_sndfile(file, file->fd, error);
    if (!is_open)
        return false;
    if ((file->info.format & SF_FORMAT_SUBMASK) == SF_FORMAT_MPEG_LAYER_III)
        return open_mp3(file, true, error);
    sfe_losses *losses = &file->losses;
    if (is_type(file, SF_FORMAT_OGG))
        *losses = sfe_losses_of_ogg(file->fd, file->size);
    else if (losses->stray_bytes == 0)
        losses->stray_bytes = sfe_joined_bytes(file->fd, file->size, start + format->offset);
    file->is_checked |= is_type(file, SF_FORMAT_OGG) || losses->stray_bytes > 0;
    return true;
}

static bool open_decoder(sfe_sound_file *file, const char *path, sfe_error *error) {
    uint8_t magic[SFE_MAGIC_BYTES] = {0};
    uint64_t start = 0;
    while (pread(file->fd, magic, sizeof magic, (off_t)start) == sizeof magic &&
           sfe_id3_size(magic))
        start += sfe_id3_size(magic);
    if (sfe_audio_format_of(magic))
        return open_by_magic(file, sfe_audio_format_of(magic), start, error);
    if (sfe_text_ends_with(path, ".aac"))
        return open_ffmpeg(file, "AAC", error);
    const bool is_tagged = start > 0;
    if (is_tagged || sfe_is_mpeg_sync(magic) || sfe_text_ends_with(path, ".mp3"))
        return open_mp3(file, false, error);
    return open_sndfile(file, file->fd, error);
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
    const bool is_suspect = file->losses.is_damaged || file->losses.stray_bytes > 0;
    if (is_suspect && finish(file, &file->failure))
        return sfe_sound_file_seek(file, 0, &(bool){false}, error);
    return true;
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

sfe_pcm_format sfe_sound_file_format(const sfe_sound_file *file) {
    const int f32le = SF_FORMAT_FLOAT | SF_ENDIAN_LITTLE;
    return (sfe_pcm_format){f32le, file->info.samplerate, file->info.channels};
}

uint64_t sfe_sound_file_scratch_size(const sfe_sound_file *file) {
    return file->scratch_size;
}

bool sfe_sound_file_read(sfe_sound_file *file, float *samples, size_t room, size_t *count,
                         sfe_error *error) {
    *count = 0;
    if (file->is_over || room == 0)
        return sfe_check_kept(&file->failure, error);
    *count = decode(file, samples, room);
    return (*count > 0 && !file->has_decoder_failed) || finish(file, error);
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
    if (!sfe_check_kept(&file->failure, error))
        return false;
    const bool is_lost = file->has_decoder_failed || file->position < 0;
    const bool must_restart = is_lost || (!file->info.seekable && position < file->position);
    if (must_restart && !file->is_checked && !open_sndfile(file, file->fd, error))
        return false;
    file->is_over = file->has_decoder_failed = false;
    if (file->info.seekable)
        file->position = file->mp3 ? sfe_mp3_seek(file->mp3, position)
                                   : sf_seek(file->sndfile, position, SEEK_SET);
    if (file->position >= 0 && !decode_up_to(file, position, error))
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
