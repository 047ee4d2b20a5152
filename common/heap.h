/* A setting of glibc's allocator. It is for the whole process, so only a program may call this. */
#pragma once

#include <malloc.h>

/* Blocks smaller than `size` bytes come from the heap, which keeps up to twice that free. Call it
 * before any thread starts. By default, glibc moves both thresholds as blocks are freed. Too low,
 * they hand a stream's memory back to Linux after every file. Too high, they let long utterances
 * fragment the heap, and keep more than the daemon's memory limit counts. */
static inline void sfe_fix_heap_thresholds(int size) {
    mallopt(M_MMAP_THRESHOLD, size);
    mallopt(M_TRIM_THRESHOLD, 2 * size);
}
