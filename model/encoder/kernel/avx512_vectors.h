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
#define store_signs(to, is_negative) store_masks(to, _mm_movemask_epi8((__m128i)(is_negative)))

/* Each four bits of `signs` pick their mask from a table of all sixteen. */
TARGET static inline void store_masks(sign_group *to, int signs) {
    typedef uint64_t masks __attribute__((vector_size(64)));
    const uint64_t repeats = UINT64_MAX / 15;
    const masks low = (masks){0, 1, 2, 3, 4, 5, 6, 7} * repeats, high = low + 8 * repeats;
    const masks groups = ((masks){0} + (uint64_t)signs) >> (masks){0, 4, 8, 12};
    const __m512i chosen = _mm512_permutex2var_epi64((__m512i)low, (__m512i)groups, (__m512i)high);
    _mm256_storeu_si256((void *)to, _mm512_castsi512_si256(chosen));
}
