#define TARGET __attribute__((target("avx512f,avx512bw,avx512vnni")))
#define IS_SUPPORTED (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni"))

#include "model/encoder/kernel/avx512_vectors.h"

#define pair_dot_add(a, b, sums) _mm512_dpwssd_epi32(sums, a, b)
#define dot_add(a, b, sums) _mm512_dpbusd_epi32(sums, a, b)

#include "model/encoder/kernel/tiles.h"

const sfe_kernel sfe_kernel_avx512_vnni = {.name = "avx512-vnni", TILED_PRODUCTS};
