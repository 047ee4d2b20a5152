#include "model/encoder/kernel/neon_vectors.h"

#include <sys/auxv.h>

/* clang 14 ignores a target attribute for the dot product, so this file has a flag of its own. */
#define TARGET
#define IS_SUPPORTED (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
#define dot_add(a, b, sums) vdotq_s32(sums, bytes_of(a), bytes_of(b))

#include "model/encoder/kernel/tiles.h"

const sfe_kernel sfe_kernel_neon_dot = {.name = "neon-dot", TILED_PRODUCTS};
