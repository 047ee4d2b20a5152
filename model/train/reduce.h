/* Sums something over all examples. Fixed blocks of tiles are added in a fixed order, so the
 * thread count changes no bit. */
#ifndef SFE_MODEL_TRAIN_REDUCE_H
#define SFE_MODEL_TRAIN_REDUCE_H

#include "model/train/examples.h"
#include "model/train/parallel_context.h"

/* One tile, and what the thread that has it may write to. The arrays are aligned to 64 bytes. */
typedef struct {
    const float *first;
    size_t count;
    double *sums;      /* to add to */
    float *quick_sums; /* to add to; widened after each block */
    void *scratch;     /* starts as zeros, and is left as it is between tiles */
} sfe_sweep_step;

typedef struct {
    size_t sum_count, quick_sum_count, scratch_bytes;
    void (*visit)(const void *user, const sfe_sweep_step *step);
    const void *user;
} sfe_sweep;

/* Returns the sums and then the quick sums, over all ranks, for the caller to free; or NULL. */
double *sfe_sweep_run(const sfe_sweep *sweep, const sfe_examples *examples, const sfe_crew *crew,
                      sfe_error *error);

#endif
