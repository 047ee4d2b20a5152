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

typedef struct {
    const char *name;
    bool packs; /* is faster with each panel of `right` contiguous */
    bool (*is_supported)(void);
    void (*multiply)(const sfe_gemm_args *job); /* safe on any thread */
} sfe_kernel;

extern const sfe_kernel sfe_kernel_avx2, sfe_kernel_neon, sfe_kernel_blas;

/* The kernels built for this architecture, fastest first; NULL-terminated. */
extern const sfe_kernel *const sfe_kernels[];

/* The one that SPARSEFEAT_KERNEL names, or else the fastest that this processor runs; or NULL. */
const sfe_kernel *sfe_kernel_choose(sfe_error *error);

#endif
