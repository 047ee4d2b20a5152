#include "dsp/audio/source.h"

#include "dsp/audio/audio_header.h"
#include "dsp/audio/trailer.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const double allowed_overshoot = 0.5; /* seconds, as in Kaldi */

struct sfe_source {
    int fd;
    struct stat status; /* zero for a command */
    FILE *command;
    uint64_t bytes_left, bytes_read;
    double seconds_selected, bytes_a_second; /* 0 unless a selection has an end */
    sfe_sound_file *decoded;                 /* NULL when the bytes pass through */
    sfe_sound_file_cache *cache;
    int rate;
    sfe_pcm_format raw; /* all zero unless the bytes that it gives have lost their header */
};

static bool fail_reading(sfe_error *error) {
    char cause[128];
    return sfe_fail(error, errno == EINTR ? SFE_E_STOPPED : SFE_E_SYSTEM, "cannot read: %s",
                    strerror_r(errno, cause, sizeof cause));
}

static bool is_file(const sfe_source *source) {
    return S_ISREG(source->status.st_mode);
}

/* Leaves the source at the first sample. A pipe cannot go back, so it is read a byte at a time. */
static bool read_header(sfe_source *source, sfe_audio_header *header, sfe_error *error) {
    uint8_t block[2048];
    sfe_buffer input = {0};
    size_t size = is_file(source) ? sizeof block : 1;
    while (!header->complete && sfe_source_read(source, block, size, &size, error)) {
        if (size == 0) {
            sfe_audio_header_fail_at_end(header, &input, error);
            break;
        }
        if (!sfe_buffer_append(&input, block, size, error))
            break;
        if (!sfe_audio_header_parse(header, &input, UINT32_MAX, error))
            break;
    }
    lseek(source->fd, -(off_t)sfe_buffer_size(&input), SEEK_CUR);
    sfe_buffer_free(&input);
    return header->complete;
}

/* The decoder checks this too, but only once it has come that far, which a segment never does. */
static bool check_trailer(const sfe_source *source, const sfe_audio_header *header,
                          sfe_error *error) {
    const uint64_t size = (uint64_t)source->status.st_size;
    if (!header->complete || header->data_bytes >= size)
        return true;
    const uint64_t stray =
        sfe_stray_bytes_in(source->fd, header->consumed + header->data_bytes, size);
    return sfe_check_stray_bytes(stray, sfe_pcm_byte_rate(&header->format), error);
}

static bool look_at_file(sfe_source *source, const char *path, sfe_source_options options,
                         sfe_error *error) {
    sfe_audio_header header = {0};
    sfe_error fault;
    const bool is_in_archive = options.offset > 0;
    /* Any other fault in the header is left for the decoder to report. */
    const bool needs_whole_file =
        !read_header(source, &header, &fault) && fault.code == SFE_E_CODEC;
    lseek(source->fd, options.offset, SEEK_SET);
    if (!needs_whole_file || is_in_archive) {
        source->rate = header.format.rate;
        return is_in_archive || check_trailer(source, &header, error);
    }
    if (source->cache)
        source->decoded = sfe_sound_file_cache_take(source->cache, &source->status);
    if (!source->decoded)
        source->decoded = sfe_sound_file_open(source->fd, path, error);
    if (!source->decoded && header.codec)
        return sfe_fail_at(error, "WAV compressed with %s, which ffmpeg can convert", header.codec);
    if (!source->decoded)
        return false;
    source->raw = sfe_sound_file_format(source->decoded);
    source->rate = source->raw.rate;
    return true;
}

static bool open_path(sfe_source *source, const char *path, sfe_source_options options,
                      sfe_error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    source->cache = options.cache;
    source->fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (source->fd < 0 || fstat(source->fd, &source->status) != 0)
        return fail_reading(error);
    if (S_ISDIR(source->status.st_mode))
        return sfe_fail(error, SFE_E_AUDIO, "a folder, where one recording was expected");
    if (options.offset > 0 && lseek(source->fd, options.offset, SEEK_SET) < 0)
        return fail_reading(error);
    if (is_file(source) && !is_stdin && !options.is_headerless)
        return look_at_file(source, path, options, error);
    return true;
}

static sfe_source *allocate(sfe_error *error) {
    sfe_source *source = sfe_allocated(malloc(sizeof *source), error);
    if (source)
        *source = (sfe_source){.fd = -1, .bytes_left = UINT64_MAX};
    return source;
}

sfe_source *sfe_source_open(const char *path, sfe_source_options options, sfe_error *error) {
    sfe_source *source = allocate(error);
    if (!source || open_path(source, path, options, error))
        return source;
    sfe_source_close(source);
    return NULL;
}

sfe_source *sfe_source_run(const char *command, sfe_error *error) {
    sfe_source *source = allocate(error);
    if (!source)
        return NULL;
    source->command = popen(command, "re");
    if (source->command) {
        source->fd = fileno(source->command);
        return source;
    }
    fail_reading(error);
    free(source);
    return NULL;
}

void sfe_source_close(sfe_source *source) {
    if (!source)
        return;
    if (source->cache && source->decoded)
        sfe_sound_file_cache_put(source->cache, &source->status, source->decoded);
    else
        sfe_sound_file_close(source->decoded);
    if (source->command)
        pclose(source->command);
    else if (source->fd >= 0)
        close(source->fd);
    free(source);
}

void sfe_source_raw_format(const sfe_source *source, sfe_pcm_format *raw) {
    if (source->raw.encoding)
        *raw = source->raw;
}

int sfe_source_descriptor(const sfe_source *source) {
    return is_file(source) ? -1 : source->fd;
}

int sfe_source_rate(const sfe_source *source) {
    return source->rate;
}

static bool reap_command(sfe_source *source, sfe_error *error) {
    const int status = pclose(source->command);
    source->command = NULL;
    source->fd = -1;
    source->bytes_left = 0;
    if (status != 0)
        return sfe_fail(error, SFE_E_AUDIO, "the command failed with %s %d",
                        WIFEXITED(status) ? "exit status" : "signal",
                        WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    return true;
}

bool sfe_source_read(sfe_source *source, void *bytes, size_t room, size_t *size, sfe_error *error) {
    room = sfe_min(room, source->bytes_left);
    *size = 0;
    if (source->decoded) {
        const size_t stride = sfe_pcm_stride(&source->raw);
        size_t count;
        if (!sfe_sound_file_read(source->decoded, bytes, room / stride, &count, error))
            return false;
        *size = count * stride;
    } else if (room > 0) {
        ssize_t count = read(source->fd, bytes, room);
        if (count < 0)
            return fail_reading(error);
        if (count == 0 && source->command)
            return reap_command(source, error);
        *size = (size_t)count;
    }
    source->bytes_left -= *size;
    source->bytes_read += *size;
    return true;
}

/* Sets `reached` to whether there were that many bytes. */
static bool skip(sfe_source *source, uint64_t bytes, bool *reached, sfe_error *error) {
    if (source->decoded)
        return sfe_sound_file_seek(source->decoded, (int64_t)(bytes / sfe_pcm_stride(&source->raw)),
                                   reached, error);
    if (is_file(source)) {
        *reached = lseek(source->fd, (off_t)bytes, SEEK_CUR) <= source->status.st_size;
        return true;
    }
    uint8_t block[16384];
    for (size_t size = 1; bytes > 0 && size > 0; bytes -= size)
        if (!sfe_source_read(source, block, sfe_min(sizeof block, bytes), &size, error))
            return false;
    *reached = bytes == 0;
    return true;
}

bool sfe_source_select(sfe_source *source, double start, double end, sfe_error *error) {
    sfe_audio_header header = {.format = source->raw, .data_bytes = SFE_LENGTH_UNKNOWN};
    if (!source->decoded && !read_header(source, &header, error))
        return false;
    source->raw = header.format;
    const double stride = (double)sfe_pcm_stride(&header.format), rate = header.format.rate;
    const double far_past_any_end = 0x1p62;
    const uint64_t first = (uint64_t)fmin(round(start * rate) * stride, far_past_any_end);
    const uint64_t wanted_stop = (uint64_t)fmin(round(end * rate) * stride, far_past_any_end);
    const uint64_t stop = sfe_min(wanted_stop, header.data_bytes);
    bool reached = first <= stop;
    if (reached && !skip(source, first, &reached, error))
        return false;
    source->bytes_left = stop - first;
    source->bytes_read = 0;
    source->bytes_a_second = rate * stride;
    source->seconds_selected = isinf(end) ? 0 : end - start;
    if (!reached)
        return sfe_fail(error, SFE_E_AUDIO, "the recording ends before %.2f s", start);
    return true;
}

bool sfe_source_warning(const sfe_source *source, sfe_error *warning) {
    const double seconds =
        source->seconds_selected > 0 ? (double)source->bytes_read / source->bytes_a_second : 0;
    if (source->seconds_selected <= seconds + allowed_overshoot)
        return source->decoded && sfe_sound_file_warning(source->decoded, warning);
    sfe_error_set(warning, SFE_W_TRUNCATED, "the recording ends %.2f s before the segment does",
                  source->seconds_selected - seconds);
    return true;
}
