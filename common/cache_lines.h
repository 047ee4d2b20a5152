/* Memory that starts a cache line, since a vector that lies across two is slow. */
#pragma once

#include "common/error.h"
#include "common/sizes.h"

#include <stdint.h>
#include <stdlib.h>

#define SFE_CACHE_LINE ((size_t)64) /* bytes */

static inline size_t sfe_whole_lines(size_t size) {
    return sfe_round_up(size, SFE_CACHE_LINE);
}

/* Returns memory that starts a cache line, which the caller frees; or NULL. */
static inline void *sfe_allocate_lines(size_t size, sfe_error *error) {
    return sfe_allocated(aligned_alloc(SFE_CACHE_LINE, sfe_whole_lines(size)), error);
}

/* The first line that starts after `block` does, which needs a line to spare. This suits memory
 * that is often freed, since glibc does not reuse a freed block for an aligned one of that size. */
static inline char *sfe_next_line(char *block) {
    return block + SFE_CACHE_LINE - (uintptr_t)block % SFE_CACHE_LINE;
}
