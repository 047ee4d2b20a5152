#include "model/encoder/split_affine.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

enum { ALIGNMENT = 64, ROUNDED_AT_ONCE = 256 };

/* Below this, a row counts as zero, since the inverse of its scale would overflow. */
static const float min_magnitude = 1e-30f;

struct sfe_split_affine {
    void (*multiply)(const sfe_int8_gemm_args *job);
    size_t features, outputs;
    size_t depth, columns; /* padded for the kernel */
    float *scales, *bias;
    int8_t *weights;
};

sfe_split_affine *sfe_split_affine_open(const sfe_kernel *kernel, size_t features, size_t outputs,
                                        sfe_error *error) {
    const size_t depth = sfe_round_up(features, SFE_GROUP);
    const size_t columns = sfe_round_up(outputs, SFE_PANEL);
    const size_t header = sfe_round_up(sizeof(sfe_split_affine), ALIGNMENT);
    const size_t size = header + 2 * columns * (sizeof(float) + depth);
    sfe_split_affine *affine = sfe_allocated(aligned_alloc(ALIGNMENT, size), error);
    if (!affine)
        return NULL;
    memset(affine, 0, size);
    float *scales = (float *)((char *)affine + header);
    *affine = (sfe_split_affine){
        .multiply = kernel->multiply_int8,
        .features = features,
        .outputs = outputs,
        .depth = depth,
        .columns = columns,
        .scales = scales,
        .bias = scales + columns,
        .weights = (int8_t *)(scales + 2 * columns),
    };
    return affine;
}

SFE_VECTORISED static float scale_of(const float *values, size_t count) {
    float largest = min_magnitude;
#pragma omp simd reduction(max : largest)
    for (size_t k = 0; k < count; k++)
        largest = fabsf(values[k]) > largest ? fabsf(values[k]) : largest;
    return largest / SFE_LARGEST_INT8;
}

void sfe_split_affine_set(sfe_split_affine *affine, size_t output, const float *weights,
                          float bias) {
    const float scale = scale_of(weights, 2 * affine->features);
    for (size_t half = 0; half < 2; half++)
        for (size_t k = 0; k < affine->features; k++)
            affine->weights[sfe_int8_index(affine->depth, k, half, output)] =
                (int8_t)lround((double)*weights++ / scale);
    affine->scales[output] = scale;
    affine->bias[output] = bias;
}

bool sfe_rounded_rows_open(sfe_rounded_rows *rounded, const sfe_split_affine *affine, size_t count,
                           sfe_error *error) {
    const size_t row_size = affine->columns * sizeof(int32_t) + sizeof(float) + 2 * affine->depth;
    rounded->sums = sfe_allocated(malloc(count * row_size + 1), error);
    if (!rounded->sums)
        return false;
    rounded->row_groups = affine->depth / SFE_GROUP;
    rounded->steps = (float *)(rounded->sums + count * affine->columns);
    rounded->groups = (sfe_int8_group *)(rounded->steps + count);
    return true;
}

/* The magnitudes and the signs first go into arrays of their own, because a loop that fills the
 * groups directly is not vectorised. */
SFE_VECTORISED static void round_values(const float *restrict x, size_t count, float gain,
                                        sfe_int8_group *restrict out) {
    uint8_t magnitudes[ROUNDED_AT_ONCE + SFE_GROUP], signs[ROUNDED_AT_ONCE + SFE_GROUP];
#pragma omp simd
    for (size_t k = 0; k < count; k++) {
        const float steps = fabsf(x[k]) * gain + 0.5f;
        magnitudes[k] = (uint8_t)(int32_t)(steps < SFE_LARGEST_INT8 ? steps : SFE_LARGEST_INT8);
        signs[k] = x[k] < 0 ? UINT8_MAX : 0;
    }
    memset(magnitudes + count, 0, SFE_GROUP);
    memset(signs + count, 0, SFE_GROUP);
    for (size_t g = 0; g < sfe_divide_up(count, SFE_GROUP); g++) {
        memcpy(out[g].magnitudes, magnitudes + g * SFE_GROUP, SFE_GROUP);
        memcpy(out[g].signs, signs + g * SFE_GROUP, SFE_GROUP);
    }
}

sfe_int8_group *sfe_rounded_rows_set(const sfe_rounded_rows *rounded, size_t row, const float *x,
                                     size_t count, float step) {
    sfe_int8_group *groups = rounded->groups + row * rounded->row_groups;
    for (size_t k = 0; k < count; k += ROUNDED_AT_ONCE)
        round_values(x + k, sfe_min(ROUNDED_AT_ONCE, count - k), 1 / step, groups + k / SFE_GROUP);
    rounded->steps[row] = step;
    return groups;
}

SFE_VECTORISED static void rescale(const sfe_split_affine *affine, const int32_t *restrict sums,
                                   float scale, float *restrict out) {
    for (size_t j = 0; j < affine->outputs; j++)
        out[j] = (float)sums[j] * scale * affine->scales[j] + affine->bias[j];
}

void sfe_split_affine_finish(const sfe_split_affine *affine, sfe_rounded_rows *rounded,
                             const sfe_batch *batch) {
    affine->multiply(&(sfe_int8_gemm_args){.rows = batch->count,
                                           .depth = affine->depth,
                                           .columns = affine->columns,
                                           .left = rounded->groups,
                                           .right = affine->weights,
                                           .out = rounded->sums});
    for (size_t i = 0; i < batch->count; i++)
        rescale(affine, rounded->sums + i * affine->columns, rounded->steps[i],
                batch->out + i * batch->out_stride);
    free(rounded->sums);
}

bool sfe_split_affine_run(const sfe_split_affine *affine, const sfe_batch *batch,
                          sfe_error *error) {
    sfe_rounded_rows rounded;
    if (!sfe_rounded_rows_open(&rounded, affine, batch->count, error))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const float *x = batch->in + i * batch->in_stride;
        sfe_rounded_rows_set(&rounded, i, x, affine->features, scale_of(x, affine->features));
    }
    sfe_split_affine_finish(affine, &rounded, batch);
    return true;
}
