#include "dsp/audio/sound_cache.h"

#include <pthread.h>
#include <stdlib.h>

enum { CACHED_FILES = 32 };

typedef struct {
    sfe_sound_file *file; /* NULL once it has been taken */
    dev_t device;
    ino_t inode;
} entry;

struct sfe_sound_file_cache {
    pthread_mutex_t lock;
    entry entries[CACHED_FILES];
    size_t next;
};

sfe_sound_file_cache *sfe_sound_file_cache_open(sfe_error *error) {
    sfe_sound_file_cache *cache = sfe_allocated(malloc(sizeof *cache), error);
    if (cache)
        *cache = (sfe_sound_file_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

void sfe_sound_file_cache_close(sfe_sound_file_cache *cache) {
    for (size_t i = 0; cache && i < CACHED_FILES; i++)
        sfe_sound_file_close(cache->entries[i].file);
    free(cache);
}

sfe_sound_file *sfe_sound_file_cache_take(sfe_sound_file_cache *cache, const struct stat *status) {
    sfe_sound_file *file = NULL;
    pthread_mutex_lock(&cache->lock);
    for (entry *e = cache->entries; !file && e < cache->entries + CACHED_FILES; e++) {
        if (e->device == status->st_dev && e->inode == status->st_ino) {
            file = e->file;
            e->file = NULL;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return file;
}

void sfe_sound_file_cache_put(sfe_sound_file_cache *cache, const struct stat *status,
                              sfe_sound_file *file) {
    pthread_mutex_lock(&cache->lock);
    entry *place = &cache->entries[cache->next++ % CACHED_FILES];
    sfe_sound_file *oldest = place->file;
    *place = (entry){.file = file, .device = status->st_dev, .inode = status->st_ino};
    pthread_mutex_unlock(&cache->lock);
    sfe_sound_file_close(oldest);
}
