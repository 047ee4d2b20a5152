#include <arm_neon.h>

typedef float32x4_t vector;

#define TARGET
#define load vld1q_f32
#define store vst1q_f32
#define repeat vdupq_n_f32
#define multiply_add(a, b, sum) vfmaq_f32(sum, a, b)

#include "model/kernel/tiles.h"

static bool is_supported(void) {
    return true; /* every 64-bit Arm processor has it */
}

const sfe_kernel sfe_kernel_neon = {
    .name = "neon", .packs = true, .is_supported = is_supported, .multiply = multiply};
