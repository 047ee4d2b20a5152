/* A sum over all examples. Fixed blocks of tiles are added in a fixed order, so the
 * thread count changes no bit. */
#pragma once

#include "model/train/arena.h"
#include "model/train/examples.h"
#include "model/train/parallel_context.h"

/* One tile, and what the thread that has it may write to. The arrays are aligned to 64 bytes. */
typedef struct {
    const float *first;
    size_t count;
    double *sums;      /* to add to */
    float *float_sums; /* to add to; widened after each block */
    void *scratch;     /* starts as zeros, and is left as it is between tiles */
} sfe_reduce_tile;

typedef struct {
    size_t sum_count, float_sum_count, scratch_bytes;
    void (*visit)(const void *user, const sfe_reduce_tile *tile);
    const void *user;
} sfe_reduction;

/* Returns the sums and then the float sums, over all ranks, in the arena; or NULL. */
double *sfe_reduce(sfe_arena *arena, const sfe_reduction *reduction, const sfe_examples *examples,
                   const sfe_parallel_context *parallel, sfe_error *error);
