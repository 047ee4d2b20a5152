#include "dsp/audio/sound_cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { CACHED_FILES = 32, MAX_SCRATCH_BYTES = 1 << 29 };

typedef struct {
    sfe_sound_file *file; /* NULL once it has been taken */
    dev_t device;
    ino_t inode;
} entry;

struct sfe_sound_file_cache {
    pthread_mutex_t lock;
    entry entries[CACHED_FILES];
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

static bool is_of(const entry *e, const struct stat *status) {
    return e->device == status->st_dev && e->inode == status->st_ino;
}

sfe_sound_file *sfe_sound_file_cache_take(sfe_sound_file_cache *cache, const struct stat *status) {
    sfe_sound_file *file = NULL;
    pthread_mutex_lock(&cache->lock);
    for (entry *e = cache->entries; !file && e < cache->entries + CACHED_FILES; e++) {
        if (is_of(e, status)) {
            file = e->file;
            e->file = NULL;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return file;
}

/* The newest files stay. The recording in use always does, or each segment would decode it anew. */
void sfe_sound_file_cache_put(sfe_sound_file_cache *cache, const struct stat *status,
                              sfe_sound_file *file) {
    pthread_mutex_lock(&cache->lock);
    entry *entries = cache->entries;
    size_t place = 0;
    while (entries[place].file && place + 1 < CACHED_FILES)
        place++;
    sfe_sound_file_close(entries[place].file);
    memmove(entries + 1, entries, place * sizeof *entries);
    entries[0] = (entry){.file = file, .device = status->st_dev, .inode = status->st_ino};
    uint64_t kept = 0;
    for (entry *e = entries; e < entries + CACHED_FILES; e++) {
        const uint64_t size = e->file ? sfe_sound_file_scratch_size(e->file) : 0;
        if (size == 0 || kept + size <= MAX_SCRATCH_BYTES || is_of(e, status)) {
            kept += size;
            continue;
        }
        sfe_sound_file_close(e->file);
        e->file = NULL;
    }
    pthread_mutex_unlock(&cache->lock);
}
