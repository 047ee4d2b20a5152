/* Who does a training job: this process's threads and, under MPI, the other ranks. */
#ifndef SFE_MODEL_TRAIN_PARALLEL_CONTEXT_H
#define SFE_MODEL_TRAIN_PARALLEL_CONTEXT_H

#include "common/monitor.h"

typedef struct {
    size_t threads;
    size_t rank, ranks;                        /* 0 of 1 for a process on its own */
    void (*sum)(double *values, size_t count); /* over the ranks, in place; NULL for one rank */
    sfe_monitor monitor;
} sfe_crew;

static inline void sfe_crew_sum(const sfe_crew *crew, double *values, size_t count) {
    if (crew->sum)
        crew->sum(values, count);
}

#endif
