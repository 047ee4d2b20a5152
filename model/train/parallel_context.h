/* What a training job runs on: this process's threads and, under MPI, the other ranks. */
#pragma once

#include "common/monitor.h"

typedef struct {
    size_t threads;
    size_t rank, ranks;                        /* 0 of 1 for a process on its own */
    void (*sum)(double *values, size_t count); /* over the ranks, in place; NULL for one rank */
    sfe_monitor monitor;
} sfe_parallel_context;

static inline void sfe_all_reduce(const sfe_parallel_context *parallel, double *values,
                                  size_t count) {
    if (parallel->sum)
        parallel->sum(values, count);
}
