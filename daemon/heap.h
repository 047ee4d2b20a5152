/* The daemon's settings for glibc's allocator. */
#pragma once

#include <malloc.h>

/* Call it before any thread starts. By default, glibc would hand a shared pass's memory back to
 * Linux after each pass, and the page faults of the next would cost more than the sharing gains. */
static inline void heap_keep_working_memory(void) {
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
}
