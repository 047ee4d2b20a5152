/* Keeps sound files open between their segments, so that reading many segments of one takes linear
 * time. Any number of threads may share it. */
#pragma once

#include "dsp/audio/sound_file.h"

#include <sys/stat.h>

typedef struct sfe_sound_file_cache sfe_sound_file_cache;

sfe_sound_file_cache *sfe_sound_file_cache_open(sfe_error *error);
void sfe_sound_file_cache_close(sfe_sound_file_cache *cache);

/* Hands over an open copy of that file, which must seek before it reads; or gives NULL. */
sfe_sound_file *sfe_sound_file_cache_take(sfe_sound_file_cache *cache, const struct stat *status);

/* Takes the file over, and may close older ones. */
void sfe_sound_file_cache_put(sfe_sound_file_cache *cache, const struct stat *status,
                              sfe_sound_file *file);
