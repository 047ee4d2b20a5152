/* What the benchmarks in C share. */
#pragma once

#include "common/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* In seconds, from an arbitrary start. */
static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void check(bool ok, const sfe_error *error) {
    if (ok)
        return;
    fprintf(stderr, "%s\n", error->text);
    exit(EXIT_FAILURE);
}
