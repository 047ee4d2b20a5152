#include <immintrin.h>

typedef __m256 vector;

#define TARGET __attribute__((target("avx2,fma")))
#define load _mm256_loadu_ps
#define store _mm256_storeu_ps
#define repeat _mm256_set1_ps
#define multiply_add _mm256_fmadd_ps

#include "model/kernel/tiles.h"

enum { INT8_TILE_ROWS = 4 };

/* `rows` is a constant at each call, so the sums stay in registers. */
TARGET SFE_INLINE void int8_tile(const sfe_int8_gemm_args *job, size_t row, size_t column,
                                 size_t rows) {
    const size_t depth = job->depth;
    const uint8_t *left = job->left + row * depth;
    const __m256i *right = (const __m256i *)(job->right + column * depth);
    const __m256i ones = _mm256_set1_epi16(1);
    __m256i sums[INT8_TILE_ROWS][2] = {0};
    for (size_t k = 0; k < depth; k += SFE_GROUP, right += 2) {
        UNROLLED for (size_t i = 0; i < rows; i++) {
            int32_t group;
            memcpy(&group, left + i * depth + k, sizeof group);
            UNROLLED for (size_t v = 0; v < 2; v++) {
                const __m256i pairs =
                    _mm256_maddubs_epi16(_mm256_set1_epi32(group), _mm256_loadu_si256(right + v));
                sums[i][v] = _mm256_add_epi32(sums[i][v], _mm256_madd_epi16(pairs, ones));
            }
        }
    }
    UNROLLED for (size_t i = 0; i < rows; i++) {
        __m256i *out = (__m256i *)(job->out + (row + i) * job->columns + column);
        _mm256_storeu_si256(out, sums[i][0]);
        _mm256_storeu_si256(out + 1, sums[i][1]);
    }
}

TARGET static void multiply_int8(const sfe_int8_gemm_args *job) {
    for (size_t column = 0; column < job->columns; column += SFE_PANEL) {
        size_t row = 0;
        for (; row + INT8_TILE_ROWS <= job->rows; row += INT8_TILE_ROWS)
            int8_tile(job, row, column, INT8_TILE_ROWS);
        for (; row < job->rows; row++)
            int8_tile(job, row, column, 1);
    }
}

static bool is_supported(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

const sfe_kernel sfe_kernel_avx2 = {
    .name = "avx2",
    .packs = true,
    .is_supported = is_supported,
    .multiply = multiply,
    .multiply_int8 = multiply_int8,
};
