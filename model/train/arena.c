#include "model/train/arena.h"

#include "common/cache_lines.h"

#include <stdlib.h>

void *sfe_arena_allocate(sfe_arena *arena, size_t count, size_t size) {
    char *block = arena->has_failed ? NULL : calloc(1, SFE_CACHE_LINE + count * size);
    arena->has_failed = !block;
    if (!block)
        return NULL;
    *(void **)block = arena->newest;
    arena->newest = block;
    return sfe_next_line(block);
}

void sfe_arena_free(sfe_arena *arena) {
    while (arena->newest) {
        void *block = arena->newest;
        arena->newest = *(void **)block;
        free(block);
    }
    arena->has_failed = false;
}
