/* Memory that is freed all at once. After one allocation has failed, all later ones do too, so a
 * function can make several and check once. All zero is empty. One thread at a time. */
#pragma once

#include "common/error.h"

typedef struct {
    void *newest; /* Each block starts with a pointer to the one before it. */
    bool has_failed;
} sfe_arena;

/* Zeroed memory that starts on a cache line, or NULL. */
void *sfe_arena_allocate(sfe_arena *arena, size_t count, size_t size);

static inline bool sfe_arena_check(const sfe_arena *arena, sfe_error *error) {
    return arena->has_failed ? sfe_fail_memory(error) : true;
}

/* Leaves an empty arena, which may be used again. */
void sfe_arena_free(sfe_arena *arena);
