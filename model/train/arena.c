#include "model/train/arena.h"

#include <stdint.h>
#include <stdlib.h>

enum { CACHE_LINE = 64 };

/* It aligns by hand, since glibc does not reuse a freed block for an aligned one of that size. */
void *sfe_arena_allocate(sfe_arena *arena, size_t count, size_t size) {
    char *block = arena->has_failed ? NULL : calloc(1, CACHE_LINE + count * size);
    arena->has_failed = !block;
    if (!block)
        return NULL;
    *(void **)block = arena->newest;
    arena->newest = block;
    return block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
}

void sfe_arena_free(sfe_arena *arena) {
    while (arena->newest) {
        void *block = arena->newest;
        arena->newest = *(void **)block;
        free(block);
    }
    arena->has_failed = false;
}
