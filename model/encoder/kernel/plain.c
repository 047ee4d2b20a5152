/* The kernel that runs anywhere, in the compiler's portable vector types. */
#include <math.h>
#include <stdint.h>

/* These two may be loaded from any address, and stored to any. */
typedef float vector __attribute__((vector_size(16), aligned(1), may_alias));
typedef int32_t int_vector __attribute__((vector_size(16), aligned(1), may_alias));
typedef int16_t short_vector __attribute__((vector_size(16)));

#define TARGET
#define IS_SUPPORTED true
#define FLOAT_TILE .rows = 3, .panels = 1, .panels_of_one_row = 2
#define INT8_TILE .rows = 3, .panels = 1, .panels_of_one_row = 2
#define INT16_TILE INT8_TILE
#define INT8_PRODUCT "model/encoder/kernel/int8_tiles.h"
#define SPARSE_PANELS 3

#define load(from) (*(const vector *)(from))
#define store(to, values) (*(vector *)(to) = (values))
#define repeat(x) ((vector){x, x, x, x})
#define int_load(from) (*(const int_vector *)(from))
#define int_store(to, values) (*(int_vector *)(to) = (values))
#define int_repeat(x) ((int_vector){x, x, x, x})

typedef int32_t sign_group; /* a byte for each value: 255 if it is negative, or 0 */
#define spread_signs(ones) ((sign_group)((ones)*255))
#define int_select(signs, set, clear) (((set) & (signs)) | ((clear) & ~(signs)))

/* Without an instruction for it, fmaf is far too slow. The product is then rounded before it is
 * added, so the last bits differ from those of the other kernels. */
static inline vector multiply_add(vector a, vector b, vector sums) {
#ifdef FP_FAST_FMAF
    for (int i = 0; i < 4; i++)
        sums[i] = fmaf(a[i], b[i], sums[i]);
    return sums;
#else
    return a * b + sums;
#endif
}

/* Shifting left and then right takes the low half of each lane, with its sign. */
static inline int_vector dot_add(int_vector a, int_vector b, int_vector sums) {
    const short_vector x = (short_vector)a, w = (short_vector)b;
    const int_vector pairs = (int_vector)((x & 0xff) * (w << 8 >> 8) + (x >> 8) * (w >> 8));
    return sums + (pairs << 16 >> 16) + (pairs >> 16);
}

static inline int_vector pair_dot_add(int_vector a, int_vector b, int_vector sums) {
    return sums + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
}

#include "model/encoder/kernel/tiles.h"

const sfe_kernel sfe_kernel_plain = {.name = "plain", TILED_PRODUCTS};
