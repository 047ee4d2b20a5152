/* The vector operations that the two Arm kernels share. */
#include <arm_neon.h>

typedef float32x4_t vector;
typedef int32x4_t int_vector;

#define FLOAT_TILE .rows = 6, .panels = 1, .panels_of_one_row = 4
#define INT8_TILE .rows = 4, .panels = 1, .panels_of_one_row = 4
#define INT16_TILE INT8_TILE
#define INT8_PRODUCT "model/encoder/kernel/int8_tiles.h"
#define SPARSE_PANELS 4

#define load vld1q_f32
#define store vst1q_f32
#define repeat vdupq_n_f32
#define multiply_add(a, b, sums) vfmaq_f32(sums, a, b)
#define int_load vld1q_s32
#define int_store vst1q_s32
#define int_repeat vdupq_n_s32
#define bytes_of vreinterpretq_s8_s32

typedef uint32_t sign_group; /* a byte for each value: 255 if it is negative, or 0 */
#define spread_signs(ones) ((sign_group)((ones)*255))
#define int_select(signs, set, clear) vbslq_s32(vdupq_n_u32(signs), set, clear)

static inline int_vector pair_dot_add(int_vector a, int_vector b, int_vector sums) {
    const int16x8_t x = vreinterpretq_s16_s32(a), w = vreinterpretq_s16_s32(b);
    const int32x4_t low = vmull_s16(vget_low_s16(x), vget_low_s16(w));
    return vaddq_s32(sums, vpaddq_s32(low, vmull_high_s16(x, w)));
}
