#include "model/encoder/split_affine.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

enum { LARGEST_INT8 = 127, ALIGNMENT = 64 };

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

SFE_INLINE float scale_of(const float *values, size_t count) {
    float largest = min_magnitude;
#pragma omp simd reduction(max : largest)
    for (size_t k = 0; k < count; k++)
        largest = fabsf(values[k]) > largest ? fabsf(values[k]) : largest;
    return largest / LARGEST_INT8;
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

/* Returns the row's scale. The magnitudes and then the signs first go into `planes`, because a loop
 * that fills the groups directly is not vectorised. */
SFE_VECTORISED static float round_row(const sfe_split_affine *affine, const float *restrict x,
                                      uint8_t *restrict planes, sfe_int8_group *restrict out) {
    const size_t features = affine->features, depth = affine->depth;
    const float scale = scale_of(x, features), gain = 1 / scale;
    for (size_t k = 0; k < features; k++) {
        planes[k] = (uint8_t)(int32_t)(fabsf(x[k]) * gain + 0.5f);
        planes[depth + k] = x[k] < 0 ? UINT8_MAX : 0;
    }
    for (size_t g = 0; g < depth / SFE_GROUP; g++) {
        memcpy(out[g].magnitudes, planes + g * SFE_GROUP, SFE_GROUP);
        memcpy(out[g].signs, planes + depth + g * SFE_GROUP, SFE_GROUP);
    }
    return scale;
}

SFE_VECTORISED static void rescale(const sfe_split_affine *affine, const int32_t *restrict sums,
                                   float scale, float *restrict out) {
    for (size_t j = 0; j < affine->outputs; j++)
        out[j] = (float)sums[j] * scale * affine->scales[j] + affine->bias[j];
}

bool sfe_split_affine_run(const sfe_split_affine *affine, const sfe_batch *batch,
                          sfe_error *error) {
    const size_t rows = batch->count, depth = affine->depth, columns = affine->columns;
    int32_t *sums =
        malloc(rows * (columns * sizeof(int32_t) + sizeof(float) + 2 * depth) + 2 * depth);
    if (!sums)
        return sfe_fail_memory(error);
    float *scales = (float *)(sums + rows * columns);
    const size_t groups = depth / SFE_GROUP;
    sfe_int8_group *rounded = (sfe_int8_group *)(scales + rows);
    uint8_t *planes = memset(rounded + rows * groups, 0, 2 * depth);
    for (size_t i = 0; i < rows; i++)
        scales[i] =
            round_row(affine, batch->in + i * batch->in_stride, planes, rounded + i * groups);
    affine->multiply(&(sfe_int8_gemm_args){.rows = rows,
                                           .depth = depth,
                                           .columns = columns,
                                           .left = rounded,
                                           .right = affine->weights,
                                           .out = sums});
    for (size_t i = 0; i < rows; i++)
        rescale(affine, sums + i * columns, scales[i], batch->out + i * batch->out_stride);
    free(sums);
    return true;
}
