/* The vector operations that the two AVX-512 kernels share. */
#include <immintrin.h>

typedef __m512 vector;
typedef __m512i int_vector;

#define FLOAT_TILE .rows = 6, .panels = 4, .panels_of_one_row = 8
#define INT8_TILE .rows = 6, .panels = 4, .panels_of_one_row = 8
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
#define int_select(mask, set, clear) _mm512_ternarylogic_epi32(mask, set, clear, 0xca)
