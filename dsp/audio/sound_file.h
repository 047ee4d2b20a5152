/* A file that cannot be decoded as a stream of bytes, such as FLAC, Ogg, MP3 or M4A, as floats. It
 * gives all of its audio, in place, or fails, unless it ends too soon. One thread at a time. */
#pragma once

#include "dsp/audio/pcm.h"

#include <stdint.h>

typedef struct sfe_sound_file sfe_sound_file;

/* Copies the descriptor of a regular file. The extension of `path` decides the format where no
 * magic number does. A loss that shows at once fails every read and seek, and not the open, so that
 * a cache can keep the file. */
sfe_sound_file *sfe_sound_file_open(int fd, const char *path, sfe_error *error);
void sfe_sound_file_close(sfe_sound_file *file);

sfe_pcm_format sfe_sound_file_format(const sfe_sound_file *file);
uint64_t sfe_sound_file_scratch_size(const sfe_sound_file *file); /* bytes held in $TMPDIR */

/* Counts are of samples of every channel, and 0 is the end. */
bool sfe_sound_file_read(sfe_sound_file *file, float *samples, size_t room, size_t *count,
                         sfe_error *error);

/* Sets `is_reached` to whether there are that many samples. */
bool sfe_sound_file_seek(sfe_sound_file *file, int64_t position, bool *is_reached,
                         sfe_error *error);

/* Whether reading has reached an end that came too soon, with a warning that says so. */
bool sfe_sound_file_warning(const sfe_sound_file *file, sfe_error *warning);
