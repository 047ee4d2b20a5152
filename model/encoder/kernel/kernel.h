/* The matrix products behind the encoder and the trainer, in one version per kind of processor.
 * Within one kernel, a row's bits depend only on that row's values. */
#pragma once

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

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

#define SFE_GROUP ((size_t)4) /* steps of depth that an integer kernel takes together */

/* Magnitudes and signs lie together, as loading them from two arrays takes a quarter longer. */
typedef struct {
    uint8_t magnitudes[SFE_GROUP];
    uint8_t signs[SFE_GROUP]; /* 255 for a negative value, and otherwise 0 */
} sfe_int8_group;

/* out = split(left) x right, in integers, so every kernel gives the same result. One half of each
 * split value is zero, so its sign selects one of two weights. `depth` counts signed values, in
 * whole groups, and `columns` is whole panels. All are within +-127, so that two products fit in
 * 16 bits. */
typedef struct {
    size_t rows, depth, columns;
    const sfe_int8_group *left; /* rows x depth / SFE_GROUP */
    const int8_t *right;        /* laid out by sfe_int8_index */
    int32_t *out;               /* rows x columns */
} sfe_int8_gemm_args;

/* Gives the index of the weight from the positive or negative half of value k to column j. */
static inline size_t sfe_int8_index(size_t depth, size_t k, bool is_negative, size_t j) {
    const size_t block = (j / SFE_PANEL * depth + k) / SFE_GROUP * 2 + is_negative;
    return (block * SFE_PANEL + j % SFE_PANEL) * SFE_GROUP + k % SFE_GROUP;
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
    void (*multiply_int8)(const sfe_int8_gemm_args *job);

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
