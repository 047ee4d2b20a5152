/* A loop whose steps run on several threads, and whose results are taken in order. */
#pragma once

#include "common/error.h"

#include <stddef.h>

enum { SFE_MAX_THREADS = 256 };

/* `worker`, below the thread count, indexes whatever each thread keeps for itself. */
typedef bool sfe_step(void *user, size_t worker, size_t index, sfe_error *error);

/* Runs `work` for each index below `count`. If there is a `collect`, the same worker then runs it
 * for that index, in order of index and one at a time, so the thread count changes no result.
 * Stops at the first failure. */
bool sfe_parallel(size_t threads, size_t count, sfe_step *work, sfe_step *collect, void *user,
                  sfe_error *error);

/* The cores that this process may use. */
size_t sfe_core_count(void);
