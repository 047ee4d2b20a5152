#include "model/encoder/int16_affine.h"

#include "dsp/simd.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { STEPS_A_UNIT = 128 };

/* The steps in all of an output's weights. With their rounding, no sum can then pass 32 bits. */
static const double most_steps = 57000;

struct sfe_int16_affine {
    void (*multiply)(const sfe_int16_gemm_args *job);
    size_t inputs, outputs;
    size_t depth, columns; /* padded for the kernel */
    float *scales, *bias;
    int16_t *weights;
};

sfe_int16_affine *sfe_int16_affine_open(const sfe_kernel *kernel, size_t inputs, size_t outputs,
                                        sfe_error *error) {
    const size_t depth = sfe_round_up(inputs, 2), columns = sfe_round_up(outputs, SFE_PANEL);
    const size_t header = sfe_whole_lines(sizeof(sfe_int16_affine));
    const size_t size = header + columns * (2 * sizeof(float) + depth * sizeof(int16_t));
    sfe_int16_affine *affine = sfe_allocate_lines(size, error);
    if (!affine)
        return NULL;
    memset(affine, 0, size);
    float *scales = (float *)((char *)affine + header);
    *affine = (sfe_int16_affine){.multiply = kernel->multiply_int16,
                                 .inputs = inputs,
                                 .outputs = outputs,
                                 .depth = depth,
                                 .columns = columns,
                                 .scales = scales,
                                 .bias = scales + columns,
                                 .weights = (int16_t *)(scales + 2 * columns)};
    return affine;
}

void sfe_int16_affine_set(sfe_int16_affine *affine, size_t output, const double *weights,
                          double bias) {
    double total = 0, largest = 0;
    for (size_t k = 0; k < affine->inputs; k++) {
        total += fabs(weights[k]);
        largest = fmax(largest, fabs(weights[k]));
    }
    const double step = fmax(fmax(total / most_steps, largest / INT16_MAX), 1e-30);
    for (size_t k = 0; k < affine->inputs; k++)
        affine->weights[sfe_int16_index(affine->depth, k, output)] =
            (int16_t)lround(weights[k] / step);
    affine->scales[output] = (float)(step / STEPS_A_UNIT);
    affine->bias[output] = (float)bias;
}

SFE_VECTORISED static void round_values(const float *restrict x, size_t count,
                                        int16_t *restrict out) {
#pragma omp simd
    for (size_t k = 0; k < count; k++)
        out[k] = (int16_t)sfe_round_within(x[k] * STEPS_A_UNIT, INT16_MAX);
}

SFE_VECTORISED static void rescale(const sfe_int16_affine *affine, const int32_t *restrict sums,
                                   const sfe_batch *batch) {
    const float *restrict scales = affine->scales, *restrict bias = affine->bias;
    for (size_t i = 0; i < batch->count; i++, sums += affine->columns) {
        float *restrict out = batch->out + i * batch->out_stride;
#pragma omp simd
        for (size_t j = 0; j < affine->outputs; j++)
            out[j] = (float)sums[j] * scales[j] + bias[j];
    }
}

size_t sfe_int16_affine_scratch(const sfe_int16_affine *affine) {
    return sfe_whole_lines(affine->columns * sizeof(int32_t) + affine->depth * sizeof(int16_t));
}

/* Rows that overlap are rounded once. */
void sfe_int16_affine_run(const sfe_int16_affine *affine, const sfe_batch *batch) {
    assert(batch->in_stride <= affine->inputs);
    if (batch->count == 0)
        return;
    const size_t values = (batch->count - 1) * batch->in_stride + affine->inputs;
    int32_t *sums = batch->scratch;
    int16_t *rounded = (int16_t *)(sums + batch->count * affine->columns);
    round_values(batch->in, values, rounded);
    if (affine->depth > affine->inputs)
        rounded[values] = 0;
    affine->multiply(&(sfe_int16_gemm_args){.rows = batch->count,
                                            .depth = affine->depth,
                                            .columns = affine->columns,
                                            .left = rounded,
                                            .left_row = batch->in_stride,
                                            .right = affine->weights,
                                            .out = sums});
    rescale(affine, sums, batch);
}
