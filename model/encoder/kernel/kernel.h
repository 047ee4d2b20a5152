/* The matrix products behind the encoder and the trainer, in one version per kind of processor.
 * Within one kernel, a row's bits depend only on that row's values. */
#pragma once

#include "common/cache_lines.h"
#include "common/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define SFE_PANEL ((size_t)16) /* columns that a kernel takes together */

/* An odd number of panels, so that a column's rows do not compete for one set of the cache. */
static inline size_t sfe_stride_for(size_t width) {
    return (sfe_divide_up(width, SFE_PANEL) | 1) * SFE_PANEL;
}

/* out = start + left x right. Strides count floats. Rows of `left` may overlap, which is how a
 * window is read straight from the run of statics. The rows of `right` and `start` must be
 * readable up to a whole panel; `out` is written only as far as `columns`. */
typedef struct {
    size_t rows, depth, columns;

    const float *left; /* (i, k) is at i * left_row + k * left_step */
    size_t left_row, left_step;

    /* (k, j) is at j / SFE_PANEL * right_panel + k * right_step + j % SFE_PANEL. A plain matrix
     * has right_panel = SFE_PANEL. */
    const float *right;
    size_t right_panel, right_step;

    const float *start; /* may be `out` */
    size_t start_row;   /* 0 repeats one row */

    float *out;
    size_t out_row;
} sfe_gemm_args;

#define SFE_INT8_STEP ((size_t)16) /* The depth of an 8-bit product is a multiple of this. */

/* A weight from each half, positive and negative, of each signed value to each column. */
typedef struct {
    size_t depth, columns; /* `columns` is whole panels. */
    int8_t *values;        /* of the kernel's int8_size, and zero until its set_int8 */
} sfe_int8_weights;

/* out = split(left) x right, in integers, so every kernel gives the same result. One half of each
 * split value is zero, so its sign selects one of two weights. All are within +-127, so that two
 * products fit in 16 bits. */
typedef struct {
    size_t rows;
    const int8_t *left; /* rows x depth */
    sfe_int8_weights right;
    int32_t *out;  /* rows x columns */
    void *scratch; /* of sfe_int8_scratch_size bytes, aligned as by malloc */
} sfe_int8_gemm_args;

static inline size_t sfe_int8_scratch_size(size_t rows, size_t depth) {
    return 4 * rows * depth;
}

/* out = left x right, in integers. `depth` is even, and `columns` is whole panels. No value is
 * -32768, and no sum of magnitudes may pass 32 bits. */
typedef struct {
    size_t rows, depth, columns;
    const int16_t *left; /* Its rows may overlap. */
    size_t left_row;
    const int16_t *right; /* laid out by sfe_int16_index */
    int32_t *out;         /* rows x columns */
} sfe_int16_gemm_args;

/* Gives the index of the weight from value k to column j. */
static inline size_t sfe_int16_index(size_t depth, size_t k, size_t j) {
    return ((j / SFE_PANEL * depth + k) / 2 * SFE_PANEL + j % SFE_PANEL) * 2 + k % 2;
}

/* A value of a sparse matrix, and the row of `right` that it multiplies. */
typedef struct {
    float value;
    uint32_t offset; /* of that row, in floats */
} sfe_entry;

/* Products with a sparse `left`, for training on split values. Strides count entries or floats.
 * Rows of the dense matrices are read and written up to a whole panel, and padded with zeros. */
typedef struct {
    size_t rows, columns;
    sfe_entry *left;
    size_t left_row;
    const uint8_t *counts; /* of each row's entries */
    const float *right;
    const float *start; /* may be `out` */
    size_t start_row;   /* 0 repeats one row */
    float *out;
    size_t out_row;
} sfe_sparse_args;

/* Each product is safe on any thread. */
typedef struct {
    const char *name;
    bool (*is_supported)(void);
    void (*multiply)(const sfe_gemm_args *job);
    void (*multiply_int16)(const sfe_int16_gemm_args *job);
    void (*multiply_int8)(const sfe_int8_gemm_args *job);

    /* The bytes of 8-bit weights, and the setting of one from a half of value k to column j. */
    size_t (*int8_size)(size_t depth, size_t columns);
    void (*set_int8)(const sfe_int8_weights *right, size_t k, bool is_negative, size_t j,
                     int8_t weight);

    /* out = start + left x right */
    void (*multiply_sparse)(const sfe_sparse_args *job);

    /* left = start x the transpose of right, but only at left's entries. `out` is not used. */
    void (*sample_product)(const sfe_sparse_args *job);
} sfe_kernel;

extern const sfe_kernel sfe_kernel_avx512_vnni, sfe_kernel_avx512, sfe_kernel_avx2,
    sfe_kernel_neon_dot, sfe_kernel_neon, sfe_kernel_plain;

/* The kernels built for this architecture, fastest first; NULL-terminated. */
extern const sfe_kernel *const sfe_kernels[];

/* The one that SPARSEFEAT_KERNEL names, or else the fastest that this processor runs; or NULL. */
const sfe_kernel *sfe_kernel_choose(sfe_error *error);
