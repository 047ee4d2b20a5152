/* A recording as bytes that the decoder, here or in the daemon, can take. WAV and SPHERE pass
 * through untouched. Any other file that can be decoded comes out as raw floats. */
#pragma once

#include "dsp/audio/sound_cache.h"

#include <stddef.h>

/* One thread at a time. Its errors leave it to the caller to name the recording. */
typedef struct sfe_source sfe_source;

typedef struct {
    bool is_headerless;          /* the caller knows the format, so the bytes are not looked at */
    int64_t offset;              /* bytes, of a WAV inside an archive */
    sfe_sound_file_cache *cache; /* may be NULL; otherwise a selection must follow */
} sfe_source_options;

/* "-" is standard input. */
sfe_source *sfe_source_open(const char *path, sfe_source_options options, sfe_error *error);

/* The output of a shell command. If the command fails, so does the last read. */
sfe_source *sfe_source_run(const char *command, sfe_error *error);
void sfe_source_close(sfe_source *source);

/* Before the first read: keeps only the audio from `start` to `end` seconds, which then comes out
 * raw. `end` may be INFINITY. The audio must have a header. */
bool sfe_source_select(sfe_source *source, double start, double end, sfe_error *error);

/* The sample rate of a file, in Hz; 0 if it cannot be known before reading. */
int sfe_source_rate(const sfe_source *source);

/* Sets `raw` to the format of the bytes. If they pass through, it is left as it is. */
void sfe_source_raw_format(const sfe_source *source, sfe_pcm_format *raw);

/* A descriptor to poll before reading, or -1 if a read never waits. */
int sfe_source_descriptor(const sfe_source *source);

/* Reads what there is, up to `room` bytes, which must be at least 4096. A size of 0 is the end.
 * A signal that interrupts the wait gives SFE_E_STOPPED. */
bool sfe_source_read(sfe_source *source, void *bytes, size_t room, size_t *size, sfe_error *error);

/* At the end: whether a selection, or a file decoded here, ended too soon, with a warning that says
 * so. Any other loss of audio has failed a read. */
bool sfe_source_warning(const sfe_source *source, sfe_error *warning);
