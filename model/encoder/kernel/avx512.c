#define TARGET __attribute__((target("avx512f,avx512bw")))
#define IS_SUPPORTED (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw"))

#include "model/encoder/kernel/avx512_vectors.h"

#define pair_dot_add(a, b, sums) _mm512_add_epi32(sums, _mm512_madd_epi16(a, b))

TARGET static inline int_vector dot_add(int_vector a, int_vector b, int_vector sums) {
    const int_vector pairs = _mm512_maddubs_epi16(a, b);
    return _mm512_add_epi32(sums, _mm512_madd_epi16(pairs, _mm512_set1_epi16(1)));
}

#include "model/encoder/kernel/tiles.h"

const sfe_kernel sfe_kernel_avx512 = {.name = "avx512", TILED_PRODUCTS};
