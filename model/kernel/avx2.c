#include <immintrin.h>

typedef __m256 vector;

#define TARGET __attribute__((target("avx2,fma")))
#define load _mm256_loadu_ps
#define store _mm256_storeu_ps
#define repeat _mm256_set1_ps
#define multiply_add _mm256_fmadd_ps

#include "model/kernel/tiles.h"

static bool is_supported(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

const sfe_kernel sfe_kernel_avx2 = {
    .name = "avx2", .packs = true, .is_supported = is_supported, .multiply = multiply};
