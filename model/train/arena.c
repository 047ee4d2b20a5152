#include "model/train/arena.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

void *sfe_arena_allocate(sfe_arena *arena, size_t count, size_t size) {
    void *block;
    if (arena->has_failed || posix_memalign(&block, CACHE_LINE, CACHE_LINE + count * size) != 0) {
        arena->has_failed = true;
        return NULL;
    }
    *(void **)block = arena->newest;
    arena->newest = block;
    return memset((char *)block + CACHE_LINE, 0, count * size);
}

void sfe_arena_free(sfe_arena *arena) {
    while (arena->newest) {
        void *block = arena->newest;
        arena->newest = *(void **)block;
        free(block);
    }
    arena->has_failed = false;
}
