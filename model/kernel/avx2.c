/* Each output is one chain of fused multiply-adds in order of depth, so the tile that happens to
 * compute it changes no bit. */
#include "model/kernel/kernel.h"

#include "dsp/simd.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma")))
#define UNROLLED _Pragma("GCC unroll 8")

enum { TILE_ROWS = 6, MOST_VECTORS = 8 };

/* `rows` and `panels` are constants at each call, so the sums stay in registers. */
AVX2 SFE_INLINE void tile(const sfe_multiplication *job, size_t row, size_t column, size_t rows,
                          size_t panels) {
    const size_t vectors = 2 * panels, left_row = job->left_row, right_panel = job->right_panel;
    const float *left = job->left + row * left_row;
    const float *right = job->right + column / SFE_PANEL * right_panel;
    const float *start = job->start + row * job->start_row + column;
    __m256 sums[TILE_ROWS][MOST_VECTORS];

    UNROLLED for (size_t i = 0; i < rows; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[i][v] = _mm256_loadu_ps(start + i * job->start_row + v * SFE_LANES);
        }
    }
    for (size_t k = job->depth; k > 0; k--, left += job->left_step, right += job->right_step) {
        UNROLLED for (size_t i = 0; i < rows; i++) {
            const __m256 x = _mm256_set1_ps(left[i * left_row]);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                const __m256 w = _mm256_loadu_ps(right + v / 2 * right_panel + v % 2 * SFE_LANES);
                sums[i][v] = _mm256_fmadd_ps(x, w, sums[i][v]);
            }
        }
    }
    const size_t wanted = job->columns - column;
    UNROLLED for (size_t i = 0; i < rows; i++) {
        float *out = job->out + (row + i) * job->out_row + column,
              overhang[MOST_VECTORS * SFE_LANES];
        float *to = wanted >= vectors * SFE_LANES ? out : overhang;
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            _mm256_storeu_ps(to + v * SFE_LANES, sums[i][v]);
        }
        if (to != out)
            memcpy(out, overhang, wanted * sizeof *out);
    }
}

/* One or two rows, as a live stream brings, take several panels at once to keep both adders busy.
 */
AVX2 SFE_INLINE void wide_tiles(const sfe_multiplication *job, size_t row, size_t rows) {
    const size_t panels = MOST_VECTORS / 2 / rows;
    size_t column = 0;
    for (; column + panels * SFE_PANEL <= job->columns; column += panels * SFE_PANEL)
        tile(job, row, column, rows, panels);
    for (; column < job->columns; column += SFE_PANEL)
        tile(job, row, column, rows, 1);
}

AVX2 static void multiply(const sfe_multiplication *job) {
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

static bool is_supported(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

const sfe_kernel sfe_kernel_avx2 = {"avx2", true, is_supported, multiply};
