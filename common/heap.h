/* A setting of glibc's allocator. It is for the whole process, so only a program may call this. */
#pragma once

#include <malloc.h>

/* Call it before any thread starts. By default, glibc may hand the encoder's scratch back to Linux
 * after every pass, and the page faults of the next can cost as much as the pass itself. */
static inline void sfe_keep_working_memory(void) {
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
}
