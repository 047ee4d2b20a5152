#include <immintrin.h>

typedef __m256 vector;
typedef __m256i int_vector;

#define TARGET __attribute__((target("avx2,fma")))
#define IS_SUPPORTED (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define FLOAT_TILE .rows = 6, .panels = 1, .panels_of_one_row = 4
#define INT16_TILE .rows = 5, .panels = 1, .panels_of_one_row = 4
#define INT8_PRODUCT "model/encoder/kernel/avx2_int8.h"
#define SPARSE_PANELS 5

#define load _mm256_loadu_ps
#define store _mm256_storeu_ps
#define repeat _mm256_set1_ps
#define multiply_add _mm256_fmadd_ps
#define int_load _mm256_loadu_si256
#define int_store _mm256_storeu_si256
#define int_repeat _mm256_set1_epi32
#define pair_dot_add(a, b, sums) _mm256_add_epi32(sums, _mm256_madd_epi16(a, b))

#include "model/encoder/kernel/tiles.h"

const sfe_kernel sfe_kernel_avx2 = {.name = "avx2", TILED_PRODUCTS};
