#include <immintrin.h>

typedef __m256 vector;
typedef __m256i int_vector;

#define TARGET __attribute__((target("avx2,fma")))
#define FLOAT_TILE .rows = 6, .panels = 1, .panels_of_one_row = 4
#define INT8_TILE .rows = 4, .panels = 1, .panels_of_one_row = 4

#define load _mm256_loadu_ps
#define store _mm256_storeu_ps
#define repeat _mm256_set1_ps
#define multiply_add _mm256_fmadd_ps
#define int_load _mm256_loadu_si256
#define int_store _mm256_storeu_si256
#define int_repeat _mm256_set1_epi32

TARGET static inline int_vector dot_add(int_vector a, int_vector b, int_vector sums) {
    const int_vector pairs = _mm256_maddubs_epi16(a, b);
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

#include "model/kernel/tiles.h"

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
