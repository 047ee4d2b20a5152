#include "model/encoder/split_affine.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

/* Below this, a row counts as zero, since the inverse of its scale would overflow. */
static const float min_magnitude = 1e-30f;

struct sfe_split_affine {
    const sfe_kernel *kernel;
    size_t features, outputs;
    float *scales, *bias;
    sfe_int8_weights weights; /* padded for the kernel */
};

sfe_split_affine *sfe_split_affine_open(const sfe_kernel *kernel, size_t features, size_t outputs,
                                        sfe_error *error) {
    const size_t depth = sfe_round_up(features, SFE_INT8_STEP);
    const size_t columns = sfe_round_up(outputs, SFE_PANEL);
    const size_t header = sfe_whole_lines(sizeof(sfe_split_affine));
    const size_t size = header + 2 * columns * sizeof(float) + kernel->int8_size(depth, columns);
    sfe_split_affine *affine = sfe_allocate_lines(size, error);
    if (!affine)
        return NULL;
    memset(affine, 0, size);
    float *scales = (float *)((char *)affine + header);
    *affine = (sfe_split_affine){
        .kernel = kernel,
        .features = features,
        .outputs = outputs,
        .scales = scales,
        .bias = scales + columns,
        .weights = {depth, columns, (int8_t *)(scales + 2 * columns)},
    };
    return affine;
}

/* Magnitudes have the order of their bits, and a loop over integers is vectorised better. */
SFE_INLINE float scale_of(const float *values, size_t count) {
    int32_t largest = 0;
    for (size_t k = 0; k < count; k++) {
        int32_t bits;
        memcpy(&bits, values + k, sizeof bits);
        largest = (bits & INT32_MAX) > largest ? bits & INT32_MAX : largest;
    }
    float magnitude;
    memcpy(&magnitude, &largest, sizeof magnitude);
    return (magnitude > min_magnitude ? magnitude : min_magnitude) / SFE_LARGEST_INT8;
}

void sfe_split_affine_set(sfe_split_affine *affine, size_t output, const float *weights,
                          float bias) {
    const float scale = scale_of(weights, 2 * affine->features);
    for (size_t half = 0; half < 2; half++)
        for (size_t k = 0; k < affine->features; k++)
            affine->kernel->set_int8(&affine->weights, k, half, output,
                                     (int8_t)lround((double)*weights++ / scale));
    affine->scales[output] = scale;
    affine->bias[output] = bias;
}

/* The steps are found first, so that no row waits for its own division. */
SFE_VECTORISED static void round_rows(const sfe_batch *batch, size_t width, float step,
                                      const sfe_rounded_rows *rounded) {
    const size_t padded = sfe_round_up(width, SFE_INT8_STEP);
    for (size_t i = 0; i < batch->count; i++)
        rounded->steps[i] = step > 0 ? step : scale_of(batch->in + i * batch->in_stride, width);
    for (size_t i = 0; i < batch->count; i++) {
        const float *restrict in = batch->in + i * batch->in_stride;
        int8_t *restrict out = rounded->values + i * rounded->depth;
        const float gain = 1 / rounded->steps[i];
        memset(out + padded - SFE_INT8_STEP, 0, SFE_INT8_STEP);
#pragma omp simd
        for (size_t k = 0; k < width; k++)
            out[k] = (int8_t)sfe_round_within(in[k] * gain, SFE_LARGEST_INT8);
    }
}

size_t sfe_split_affine_scratch(const sfe_split_affine *affine) {
    const size_t depth = affine->weights.depth, sums = affine->weights.columns * sizeof(int32_t);
    return sfe_whole_lines(sfe_int8_scratch_size(1, depth) + sums + depth + sizeof(float));
}

/* The kernel has the first part of the scratch. */
sfe_rounded_rows sfe_split_affine_round(const sfe_split_affine *affine, const sfe_batch *batch,
                                        size_t width, float step) {
    const size_t count = batch->count, depth = affine->weights.depth;
    sfe_rounded_rows rounded = {.depth = depth};
    rounded.sums = (int32_t *)((char *)batch->scratch + sfe_int8_scratch_size(count, depth));
    rounded.values = (int8_t *)(rounded.sums + count * affine->weights.columns);
    rounded.steps = (float *)(rounded.values + count * depth);
    round_rows(batch, width, step, &rounded);
    return rounded;
}

SFE_VECTORISED static void rescale(const sfe_split_affine *affine, const sfe_rounded_rows *rounded,
                                   bool adds_input, const sfe_batch *batch) {
    const float *restrict scales = affine->scales, *restrict bias = affine->bias;
    for (size_t i = 0; i < batch->count; i++) {
        const int32_t *restrict sums = rounded->sums + i * affine->weights.columns;
        const float *restrict in = batch->in + i * batch->in_stride, step = rounded->steps[i];
        float *restrict out = batch->out + i * batch->out_stride;
        if (adds_input) {
#pragma omp simd
            for (size_t j = 0; j < affine->outputs; j++)
                out[j] = (float)sums[j] * step * scales[j] + bias[j] + in[j];
        } else {
#pragma omp simd
            for (size_t j = 0; j < affine->outputs; j++)
                out[j] = (float)sums[j] * step * scales[j] + bias[j];
        }
    }
}

void sfe_split_affine_finish(const sfe_split_affine *affine, const sfe_rounded_rows *rounded,
                             bool adds_input, const sfe_batch *batch) {
    affine->kernel->multiply_int8(&(sfe_int8_gemm_args){.rows = batch->count,
                                                        .left = rounded->values,
                                                        .right = affine->weights,
                                                        .out = rounded->sums,
                                                        .scratch = batch->scratch});
    rescale(affine, rounded, adds_input, batch);
}

void sfe_split_affine_run(const sfe_split_affine *affine, const sfe_batch *batch) {
    const sfe_rounded_rows rounded = sfe_split_affine_round(affine, batch, affine->features, 0);
    sfe_split_affine_finish(affine, &rounded, false, batch);
}
