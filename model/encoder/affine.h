/* An affine map, out = weights x + bias, with its weights packed once for a kernel. */
#pragma once

#include "model/encoder/kernel/kernel.h"

/* Rows on their way through the encoder. Strides count floats. */
typedef struct {
    size_t count;
    const float *in;
    size_t in_stride; /* may be less than a row's width */
    float *out;
    size_t out_stride;
    /* For layers that remember: the history of each row's stream. A stream's rows are in order. */
    char *const *histories;
    /* Working memory, which starts a cache line. Each step says how much a row needs. One block
     * serves a whole pass, since fresh pages can cost as much as the pass. */
    void *scratch;
} sfe_batch;

/* Once its outputs are set, any number of threads may run it. */
typedef struct sfe_affine sfe_affine;

/* All weights and biases start at zero. Release it with free. */
sfe_affine *sfe_affine_open(const sfe_kernel *kernel, size_t inputs, size_t outputs,
                            sfe_error *error);
size_t sfe_affine_outputs(const sfe_affine *affine);

void sfe_affine_set(sfe_affine *affine, size_t output, size_t input, double weight);
void sfe_affine_set_bias(sfe_affine *affine, size_t output, double bias);

void sfe_affine_run(const sfe_affine *affine, const sfe_batch *batch);
