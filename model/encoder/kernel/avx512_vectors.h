/* The vector operations that the two AVX-512 kernels share. Each first defines TARGET. */
#include <immintrin.h>
#include <stdint.h>

typedef __m512 vector;
typedef __m512i int_vector;

#define FLOAT_TILE .rows = 6, .panels = 4, .panels_of_one_row = 8
#define INT8_TILE .rows = 4, .panels = 4, .panels_of_one_row = 8
#define INT16_TILE FLOAT_TILE
#define INT8_PRODUCT "model/encoder/kernel/int8_tiles.h"
#define SPARSE_PANELS 8

#define load _mm512_loadu_ps
#define store _mm512_storeu_ps
#define repeat _mm512_set1_ps
#define multiply_add _mm512_fmadd_ps
#define int_load _mm512_loadu_si512
#define int_store _mm512_storeu_si512
#define int_repeat _mm512_set1_epi32

/* A mask register selects twice as fast as a vector. It holds a group's four signs 16 times. */
typedef uint64_t sign_group;
#define int_select(signs, set, clear) _mm512_mask_blend_epi8(signs, clear, set)

/* The first product gathers the four signs into each half of its top byte. */
TARGET static inline sign_group spread_signs(uint32_t ones) {
    const uint32_t half = (ones * 0x11224488 >> 24) * 0x01010101;
    return (uint64_t)half << 32 | half;
}
