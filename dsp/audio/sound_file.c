#include "dsp/audio/sound_file.h"

#include "common/lock.h"
#include "dsp/audio/container.h"
#include "dsp/audio/mp3.h"

#include <fcntl.h>
#include <pthread.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_EMPTY_FILE = 8192, CACHED_FILES = 64 };

struct sfe_sound_file {
    int fd;
    struct stat status;
    sfe_mp3 *mp3; /* one of these two */
    SNDFILE *sndfile;
    SF_INFO info;
    int64_t position;
    bool is_damaged, is_over;
};

struct sfe_sound_file_cache {
    pthread_mutex_t lock;
    sfe_sound_file *idle[CACHED_FILES]; /* NULL where one has been taken */
    size_t next;
};

static void free_file(sfe_sound_file *file) {
    if (!file)
        return;
    sfe_mp3_close(file->mp3);
    if (file->sndfile)
        sf_close(file->sndfile);
    if (file->fd >= 0)
        close(file->fd);
    free(file);
}

sfe_sound_file_cache *sfe_sound_file_cache_open(sfe_error *error) {
    sfe_sound_file_cache *cache = sfe_allocated(malloc(sizeof *cache), error);
    if (cache)
        *cache = (sfe_sound_file_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

void sfe_sound_file_cache_close(sfe_sound_file_cache *cache) {
    for (size_t i = 0; cache && i < CACHED_FILES; i++)
        free_file(cache->idle[i]);
    free(cache);
}

static sfe_sound_file *take_idle(sfe_sound_file_cache *cache, const struct stat *status) {
    sfe_sound_file *found = NULL;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; !found && i < CACHED_FILES; i++) {
        sfe_sound_file *file = cache->idle[i];
        if (file && file->status.st_dev == status->st_dev &&
            file->status.st_ino == status->st_ino) {
            found = file;
            cache->idle[i] = NULL;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

void sfe_sound_file_close(sfe_sound_file *file, sfe_sound_file_cache *cache) {
    if (cache && file && (file->mp3 || (file->sndfile && !file->info.seekable))) {
        pthread_mutex_lock(&cache->lock);
        sfe_sound_file **place = &cache->idle[cache->next++ % CACHED_FILES], *oldest = *place;
        *place = file;
        file = oldest;
        pthread_mutex_unlock(&cache->lock);
    }
    free_file(file);
}

/* From the start. libsndfile closes the descriptor of a failed open whatever it is told, so it gets
 * its own. */
static bool open_sndfile(sfe_sound_file *file, sfe_error *error) {
    if (file->sndfile)
        sf_close(file->sndfile);
    file->info = (SF_INFO){0};
    file->position = 0;
    lseek(file->fd, 0, SEEK_SET);
    sfe_lock();
    file->sndfile = sf_open_fd(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), SFM_READ, &file->info, SF_TRUE);
    if (!file->sndfile && sf_error(NULL) == SF_ERR_UNRECOGNISED_FORMAT)
        sfe_error_set(error, SFE_E_AUDIO,
                      "not audio in a format that libsndfile reads; convert M4A or WebM with "
                      "ffmpeg, and declare headerless PCM, as in --raw s16le:16000:1");
    else if (!file->sndfile)
        sfe_error_set(error, SFE_E_AUDIO, "cannot decode the audio: %s", sf_strerror(NULL));
    sfe_unlock();
    return file->sndfile != NULL;
}

static bool open_decoder(sfe_sound_file *file, sfe_error *error) {
    const bool is_mp3 = sfe_mp3_is_in(file->fd);
    if (!is_mp3 && !open_sndfile(file, error))
        return false;
    if (is_mp3 || (file->info.format & SF_FORMAT_SUBMASK) == SF_FORMAT_MPEG_LAYER_III) {
        file->mp3 = sfe_mp3_open(file->fd, &file->info.samplerate, &file->info.channels, error);
        return file->mp3 != NULL;
    }
    if (file->info.frames == 0 && file->status.st_size > LARGEST_EMPTY_FILE)
        return sfe_fail(
            error, SFE_E_AUDIO,
            "its header gives no length, as after writing to a pipe; convert it to WAV");
    return true;
}

sfe_sound_file *sfe_sound_file_open(int fd, sfe_sound_file_cache *cache, sfe_error *error) {
    struct stat status = {0};
    fstat(fd, &status);
    sfe_sound_file *file = cache ? take_idle(cache, &status) : NULL;
    if (file)
        return file;
    file = sfe_allocated(malloc(sizeof *file), error);
    if (!file)
        return NULL;
    *file = (sfe_sound_file){.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .status = status};
    if (open_decoder(file, error))
        return file;
    free_file(file);
    return NULL;
}

int sfe_sound_file_rate(const sfe_sound_file *file) {
    return file->info.samplerate;
}

int sfe_sound_file_channels(const sfe_sound_file *file) {
    return file->info.channels;
}

size_t sfe_sound_file_read(sfe_sound_file *file, float *samples, size_t room) {
    if (file->mp3)
        return sfe_mp3_read(file->mp3, samples, room);
    const sf_count_t count = sf_readf_float(file->sndfile, samples, (sf_count_t)room);
    file->is_damaged |= sf_error(file->sndfile) != SF_ERR_NO_ERROR;
    file->is_over |= (size_t)count < room;
    file->position += count;
    return (size_t)count;
}

static bool decode_up_to(sfe_sound_file *file, int64_t position) {
    float unwanted[4096];
    const size_t room = SFE_COUNT(unwanted) / (size_t)file->info.channels;
    if (position < file->position && !open_sndfile(file, &(sfe_error){0}))
        return false;
    while (file->position < position)
        if (sfe_sound_file_read(file, unwanted,
                                sfe_min(room, (size_t)(position - file->position))) == 0)
            return false;
    return true;
}

bool sfe_sound_file_seek(sfe_sound_file *file, int64_t position) {
    file->is_damaged = file->is_over = false;
    if (file->mp3)
        return sfe_mp3_seek(file->mp3, position);
    if (!file->info.seekable)
        return decode_up_to(file, position);
    file->position = position;
    return sf_seek(file->sndfile, position, SEEK_SET) >= 0;
}

bool sfe_sound_file_warning(const sfe_sound_file *file, sfe_error *warning) {
    if (file->mp3)
        return sfe_mp3_warning(file->mp3, warning);
    if (file->is_over && sfe_container_warning(file->fd, warning))
        return true;
    const bool states_length = (file->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC &&
                               file->info.frames != SF_COUNT_MAX;
    if (!file->is_damaged &&
        !(file->is_over && states_length && file->position < file->info.frames))
        return false;
    sfe_error_set(warning, SFE_W_TRUNCATED, "truncated or damaged: %lld samples could be read",
                  (long long)file->position);
    return true;
}
