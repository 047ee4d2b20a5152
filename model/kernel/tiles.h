/* The body of a kernel with fused multiply-adds. Its includer defines TARGET, the type `vector`,
 * and load, store, repeat and multiply_add; it defines `multiply`.
 *
 * Each output is one chain of fused multiply-adds in order of depth, so neither the tile that
 * happens to compute it nor the processor changes a bit. */
#include "dsp/simd.h"
#include "model/kernel/kernel.h"

#define UNROLLED _Pragma("GCC unroll 16")

enum {
    TILE_ROWS = 6,
    MAX_PANELS = 4,
    LANES = sizeof(vector) / sizeof(float),
    PER_PANEL = SFE_PANEL / LANES,
    MAX_VECTORS = MAX_PANELS * PER_PANEL,
};

/* `rows` and `panels` are constants at each call, so the sums stay in registers. */
TARGET SFE_INLINE void tile(const sfe_gemm_args *job, size_t row, size_t column, size_t rows,
                            size_t panels) {
    const size_t vectors = PER_PANEL * panels, left_row = job->left_row,
                 right_panel = job->right_panel;
    const float *left = job->left + row * left_row;
    const float *right = job->right + column / SFE_PANEL * right_panel;
    const float *start = job->start + row * job->start_row + column;
    vector sums[TILE_ROWS][MAX_VECTORS];

    UNROLLED for (size_t i = 0; i < rows; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[i][v] = load(start + i * job->start_row + v * LANES);
        }
    }
    for (size_t k = job->depth; k > 0; k--, left += job->left_step, right += job->right_step) {
        UNROLLED for (size_t i = 0; i < rows; i++) {
            const vector x = repeat(left[i * left_row]);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                const vector w = load(right + v / PER_PANEL * right_panel + v % PER_PANEL * LANES);
                sums[i][v] = multiply_add(x, w, sums[i][v]);
            }
        }
    }
    const size_t wanted = job->columns - column;
    UNROLLED for (size_t i = 0; i < rows; i++) {
        float *out = job->out + (row + i) * job->out_row + column, overhang[MAX_VECTORS * LANES];
        float *to = wanted >= vectors * LANES ? out : overhang;
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            store(to + v * LANES, sums[i][v]);
        }
        if (to != out)
            memcpy(out, overhang, wanted * sizeof *out);
    }
}

/* One or two rows, as a live stream brings, take several panels at once to keep both adders busy.
 */
TARGET SFE_INLINE void wide_tiles(const sfe_gemm_args *job, size_t row, size_t rows) {
    const size_t panels = MAX_PANELS / rows;
    size_t column = 0;
    for (; column + panels * SFE_PANEL <= job->columns; column += panels * SFE_PANEL)
        tile(job, row, column, rows, panels);
    for (; column < job->columns; column += SFE_PANEL)
        tile(job, row, column, rows, 1);
}

TARGET static void multiply(const sfe_gemm_args *job) {
    const size_t rest = job->rows % TILE_ROWS, whole = job->rows - rest;
    /* Panels outermost: one stays in the first-level cache while the rows pass it. */
    for (size_t column = 0; column < job->columns; column += SFE_PANEL) {
        for (size_t row = 0; row < whole; row += TILE_ROWS)
            tile(job, row, column, TILE_ROWS, 1);
        if (rest == 5)
            tile(job, whole, column, 5, 1);
        else if (rest == 4)
            tile(job, whole, column, 4, 1);
        else if (rest == 3)
            tile(job, whole, column, 3, 1);
    }
    if (rest == 2)
        wide_tiles(job, whole, 2);
    else if (rest == 1)
        wide_tiles(job, whole, 1);
}
