#include "model/encoder/affine.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdalign.h>
#include <stdlib.h>

/* At this height the rows and one panel of weights share the first-level cache. */
enum { ROWS_AT_ONCE = 120 };

struct sfe_affine {
    const sfe_kernel *kernel;
    size_t inputs, outputs;
    float *bias;
    alignas(64) float weights[];
};

sfe_affine *sfe_affine_open(const sfe_kernel *kernel, size_t inputs, size_t outputs,
                            sfe_error *error) {
    const size_t padded = sfe_round_up(outputs, SFE_PANEL);
    const size_t size = sizeof(sfe_affine) + (inputs + 1) * padded * sizeof(float);
    sfe_affine *affine = sfe_allocated(aligned_alloc(alignof(sfe_affine), size), error);
    if (!affine)
        return NULL;
    memset(affine, 0, size);
    affine->kernel = kernel;
    affine->inputs = inputs;
    affine->outputs = outputs;
    affine->bias = affine->weights + inputs * padded;
    return affine;
}

size_t sfe_affine_outputs(const sfe_affine *affine) {
    return affine->outputs;
}

void sfe_affine_set(sfe_affine *affine, size_t output, size_t input, double weight) {
    float *column =
        affine->weights + output / SFE_PANEL * SFE_PANEL * affine->inputs + output % SFE_PANEL;
    /* A vanishing weight would only make denormal numbers, which are slow. */
    column[input * SFE_PANEL] = fabs(weight) < 1e-24 ? 0 : (float)weight;
}

void sfe_affine_set_bias(sfe_affine *affine, size_t output, double bias) {
    affine->bias[output] = (float)bias;
}

void sfe_affine_run(const sfe_affine *affine, const sfe_batch *batch) {
    for (size_t row = 0; row < batch->count; row += ROWS_AT_ONCE)
        affine->kernel->multiply(&(sfe_gemm_args){
            .rows = sfe_min(ROWS_AT_ONCE, batch->count - row),
            .depth = affine->inputs,
            .columns = affine->outputs,
            .left = batch->in + row * batch->in_stride,
            .left_row = batch->in_stride,
            .left_step = 1,
            .right = affine->weights,
            .right_panel = affine->inputs * SFE_PANEL,
            .right_step = SFE_PANEL,
            .start = affine->bias,
            .out = batch->out + row * batch->out_stride,
            .out_row = batch->out_stride,
        });
}
