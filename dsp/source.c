#include "dsp/source.h"

#include "dsp/header.h"
#include "dsp/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct sfe_source {
    int fd;
    bool is_file;
    SNDFILE *decoded; /* NULL when the bytes pass through */
    SF_INFO info;
    sf_count_t position;
    bool damaged;
    char raw_format[48];
};

static bool fail_reading(sfe_error *error) {
    char cause[128];
    return sfe_fail(error, errno == EINTR ? SFE_E_STOPPED : SFE_E_SYSTEM, "cannot read: %s",
                    strerror_r(errno, cause, sizeof cause));
}

/* Any other fault in the header is left for the decoder to report. */
static bool needs_whole_file(int fd) {
    sfe_header header = {0};
    sfe_buffer input = {0};
    sfe_error error = {0};
    uint8_t block[2048];
    ssize_t size;
    for (off_t at = 0; !header.complete && (size = pread(fd, block, sizeof block, at)) > 0;
         at += size)
        if (!sfe_buffer_append(&input, block, (size_t)size, &error) ||
            !sfe_header_parse(&header, &input, UINT32_MAX, &error))
            break;
    sfe_buffer_free(&input);
    return error.code == SFE_E_CODEC;
}

static bool open_decoded(sfe_source *source, sfe_error *error) {
    /* libsndfile closes the descriptor of a failed open whatever it is told, so it gets its own. */
    int fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return fail_reading(error);
    sfe_lock();
    source->decoded = sf_open_fd(fd, SFM_READ, &source->info, SF_TRUE);
    if (!source->decoded && sf_error(NULL) == SF_ERR_UNRECOGNISED_FORMAT)
        sfe_error_set(error, SFE_E_AUDIO,
                      "not audio in a known format (headerless PCM needs its format declared, as "
                      "in --raw s16le:16000:1)");
    else if (!source->decoded)
        sfe_error_set(error, SFE_E_AUDIO, "cannot decode the audio: %s", sf_strerror(NULL));
    sfe_unlock();
    snprintf(source->raw_format, sizeof source->raw_format, "f32le:%d:%d", source->info.samplerate,
             source->info.channels);
    return source->decoded != NULL;
}

static bool open_path(sfe_source *source, const char *path, bool headerless, sfe_error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    struct stat status;
    source->fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (source->fd < 0 || fstat(source->fd, &status) != 0)
        return fail_reading(error);
    if (S_ISDIR(status.st_mode))
        return sfe_fail(error, SFE_E_AUDIO, "a folder, where one recording was expected");
    source->is_file = S_ISREG(status.st_mode);
    if (source->is_file && !is_stdin && !headerless && needs_whole_file(source->fd))
        return open_decoded(source, error);
    return true;
}

sfe_source *sfe_source_open(const char *path, bool headerless, sfe_error *error) {
    sfe_source *source = sfe_allocated(calloc(1, sizeof *source), error);
    if (!source || open_path(source, path, headerless, error))
        return source;
    sfe_source_close(source);
    return NULL;
}

void sfe_source_close(sfe_source *source) {
    if (!source)
        return;
    if (source->decoded)
        sf_close(source->decoded);
    if (source->fd >= 0)
        close(source->fd);
    free(source);
}

const char *sfe_source_raw_format(const sfe_source *source) {
    return source->decoded ? source->raw_format : NULL;
}

int sfe_source_descriptor(const sfe_source *source) {
    return source->is_file ? -1 : source->fd;
}

bool sfe_source_read(sfe_source *source, void *bytes, size_t room, size_t *size, sfe_error *error) {
    if (source->decoded) {
        const size_t stride = sizeof(float) * (size_t)source->info.channels;
        sf_count_t count = sf_readf_float(source->decoded, bytes, (sf_count_t)(room / stride));
        source->damaged |= sf_error(source->decoded) != SF_ERR_NO_ERROR;
        source->position += count;
        *size = (size_t)count * stride;
        return true;
    }
    ssize_t count = read(source->fd, bytes, room);
    if (count < 0)
        return fail_reading(error);
    *size = (size_t)count;
    return true;
}

bool sfe_source_warning(const sfe_source *source, sfe_error *warning) {
    if (!source->decoded)
        return false;
    /* For most formats libsndfile shortens the length quietly, and says so only in its log. */
    char log[4096];
    sf_command(source->decoded, SFC_GET_LOG_INFO, log, sizeof log);
    const bool length_is_exact = (source->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC &&
                                 source->info.frames != SF_COUNT_MAX;
    if (!source->damaged && !strstr(log, "(should be") && !strstr(log, "lacks an end-of-stream") &&
        !(length_is_exact && source->position < source->info.frames))
        return false;
    sfe_error_set(warning, SFE_W_TRUNCATED, "truncated or damaged: %lld samples could be read",
                  (long long)source->position);
    return true;
}
