/* A file that cannot be decoded as a stream of bytes, such as FLAC, Ogg or MP3, as floats. */
#ifndef SFE_DSP_AUDIO_SOUND_FILE_H
#define SFE_DSP_AUDIO_SOUND_FILE_H

#include "common/error.h"

#include <stdint.h>

/* One thread at a time. */
typedef struct sfe_sound_file sfe_sound_file;

/* Keeps open the files in which a seek is slow, so that reading many segments of one takes linear
 * time. Any number of threads may share it. */
typedef struct sfe_sound_file_cache sfe_sound_file_cache;

sfe_sound_file_cache *sfe_sound_file_cache_open(sfe_error *error);
void sfe_sound_file_cache_close(sfe_sound_file_cache *cache);

/* Copies the descriptor. `cache` may be NULL; otherwise a seek must come before the first read. */
sfe_sound_file *sfe_sound_file_open(int fd, sfe_sound_file_cache *cache, sfe_error *error);
void sfe_sound_file_close(sfe_sound_file *file, sfe_sound_file_cache *cache);

int sfe_sound_file_rate(const sfe_sound_file *file); /* Hz */
int sfe_sound_file_channels(const sfe_sound_file *file);

/* Counts are of samples of every channel, and 0 is the end. A seek is false past the end. */
size_t sfe_sound_file_read(sfe_sound_file *file, float *samples, size_t room);
bool sfe_sound_file_seek(sfe_sound_file *file, int64_t position);

/* Whether what has been read had a fault or, if that reached the end, whether the file is cut short
 * or holds more; with a warning that says so. */
bool sfe_sound_file_warning(const sfe_sound_file *file, sfe_error *warning);

#endif
