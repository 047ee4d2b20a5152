#include "model/encoder/kernel/neon_vectors.h"

#define TARGET
#define IS_SUPPORTED true

static inline int_vector dot_add(int_vector a, int_vector b, int_vector sums) {
    const int16x8_t low = vmull_s8(vget_low_s8(bytes_of(a)), vget_low_s8(bytes_of(b)));
    const int16x8_t high = vmull_high_s8(bytes_of(a), bytes_of(b));
    return vpadalq_s16(sums, vpaddq_s16(low, high));
}

#include "model/encoder/kernel/tiles.h"

const sfe_kernel sfe_kernel_neon = {.name = "neon", TILED_PRODUCTS};
