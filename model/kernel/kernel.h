/* The matrix product behind the encoder and the trainer, in one version per kind of processor.
 * Within one kernel, a row's bits depend only on that row's values and its index. */
#ifndef SFE_MODEL_KERNEL_KERNEL_H
#define SFE_MODEL_KERNEL_KERNEL_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

#define SFE_PANEL ((size_t)16) /* columns that a kernel takes together */

/* out = start + left x right. Strides count floats. Rows of `left` may overlap, which is how a
 * window is read straight from the run of statics. The rows of `right` and `start` must be
 * readable up to a whole panel; `out` is written only as far as `columns`. */
typedef struct {
    size_t rows, depth, columns;
    uint64_t first_row; /* index in its stream of the first row */

    const float *left; /* (i, k) is at i * left_row + k * left_step */
    size_t left_row, left_step;

    /* (k, j) is at j / SFE_PANEL * right_panel + k * right_step + j % SFE_PANEL. A plain matrix
     * has right_panel = SFE_PANEL, and suits every kernel. */
    const float *right;
    size_t right_panel, right_step;

    const float *start; /* may be `out` */
    size_t start_row;   /* 0 repeats one row */

    float *out;
    size_t out_row;
} sfe_gemm_args;

#define SFE_GROUP ((size_t)4) /* steps of depth that an integer kernel takes together */

/* out = left x right, in integers, so every kernel gives the same result. `depth` is whole groups,
 * and `columns` whole panels. Values are within +-127, so that two products fit in 16 bits. */
typedef struct {
    size_t rows, depth, columns;
    const uint8_t *left; /* rows x depth */
    const int8_t *right; /* (k, j) is at sfe_int8_index(depth, k, j) */
    int32_t *out;        /* rows x columns */
} sfe_int8_gemm_args;

static inline size_t sfe_int8_index(size_t depth, size_t k, size_t j) {
    return j / SFE_PANEL * SFE_PANEL * depth + k / SFE_GROUP * SFE_GROUP * SFE_PANEL +
           j % SFE_PANEL * SFE_GROUP + k % SFE_GROUP;
}

/* The portable version. */
void sfe_multiply_int8_plain(const sfe_int8_gemm_args *job);

typedef struct {
    const char *name;
    bool packs;           /* is faster with each panel of `right` contiguous */
    bool needs_row_index; /* without it, a row's bits depend on its values alone */
    bool (*is_supported)(void);
    void (*multiply)(const sfe_gemm_args *job);           /* safe on any thread */
    void (*multiply_int8)(const sfe_int8_gemm_args *job); /* likewise */
} sfe_kernel;

extern const sfe_kernel sfe_kernel_avx512, sfe_kernel_avx2, sfe_kernel_neon_dot, sfe_kernel_neon,
    sfe_kernel_blas;

/* The kernels built for this architecture, fastest first; NULL-terminated. */
extern const sfe_kernel *const sfe_kernels[];

/* The one that SPARSEFEAT_KERNEL names, or else the fastest that this processor runs; or NULL. */
const sfe_kernel *sfe_kernel_choose(sfe_error *error);

#endif
