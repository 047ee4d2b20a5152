/* AVX2's 8-bit product. Its blend runs on the same units as its multiplications, and a shuffle of
 * bytes does not. So a shuffle selects the weights: each 16 bytes hold both weights of a group of
 * four values for two columns, and the signs of a pair of rows are the indices into them. */

enum { GROUP = 4, PANEL_VECTORS = 4, TILE_PAIRS = 2 };

/* Two groups of a pair of rows. */
typedef struct {
    __m128i indices[2];
    int64_t magnitudes[2]; /* the first row's group, and then the second's */
} pair_step;

/* The columns are dealt out so that one shuffle of two vectors of sums puts them in order. */
static size_t int8_index(size_t depth, size_t k, bool is_negative, size_t j) {
    const size_t group = (j / SFE_PANEL * depth + k) / GROUP;
    const size_t in_panel = j % SFE_PANEL / 8 * 2 + j % 4 / 2, half = j % 8 / 4;
    const size_t in_half = (2 * (size_t)is_negative + j % 2) * GROUP + k % GROUP;
    return ((group * PANEL_VECTORS + in_panel) * 2 + half) * sizeof(__m128i) + in_half;
}

TARGET SFE_INLINE void pack_pair(const int8_t *first, const int8_t *second, size_t depth,
                                 pair_step *step) {
    const __m128i positives = _mm_setr_epi8(0, 1, 2, 3, 0, 1, 2, 3, 4, 5, 6, 7, 4, 5, 6, 7);
    for (size_t k = 0; k < depth; k += (size_t)2 * GROUP, step++) {
        const __m128i values =
            _mm_unpacklo_epi32(_mm_loadu_si64(first + k), _mm_loadu_si64(second + k));
        const __m128i jumps =
            _mm_cmpgt_epi8(_mm_setzero_si128(), values) & _mm_set1_epi8(2 * GROUP);
        step->indices[0] = positives | _mm_unpacklo_epi64(jumps, jumps);
        step->indices[1] = positives | _mm_unpackhi_epi64(jumps, jumps);
        _mm_storeu_si128((void *)step->magnitudes, _mm_abs_epi8(values));
    }
}

/* A vector of sums has two columns in each half, and both rows of each column. */
TARGET SFE_INLINE void store_pair(const sfe_int8_gemm_args *job, const int_vector *sums, size_t row,
                                  size_t column) {
    int32_t *out = job->out + row * job->columns + column;
    UNROLLED for (size_t v = 0; v < PANEL_VECTORS; v += 2, out += LANES) {
        const __m256 a = (__m256)sums[v], b = (__m256)sums[v + 1];
        int_store((void *)out, (int_vector)_mm256_shuffle_ps(a, b, 0x88));
        if (row + 1 < job->rows)
            int_store((void *)(out + job->columns), (int_vector)_mm256_shuffle_ps(a, b, 0xdd));
    }
}

TARGET SFE_INLINE void add_group(int_vector sums[][MAX_VECTORS], const pair_step *left,
                                 size_t steps, size_t pairs, size_t group,
                                 const int_vector *weights) {
    int_vector indices[TILE_PAIRS], magnitudes[TILE_PAIRS];
    UNROLLED for (size_t p = 0; p < pairs; p++) {
        indices[p] = _mm256_broadcastsi128_si256(left[p * steps].indices[group]);
        magnitudes[p] = _mm256_set1_epi64x(left[p * steps].magnitudes[group]);
    }
    UNROLLED for (size_t v = 0; v < PANEL_VECTORS; v++) {
        int_vector both = int_load(weights + v);
        /* These keep GCC from loading twice, and from reordering until it runs out of registers. */
        __asm__ volatile("" : "+x"(both));
        UNROLLED for (size_t p = 0; p < pairs; p++) {
            const int_vector chosen = _mm256_shuffle_epi8(both, indices[p]);
            sums[p][v] = pair_dot_add(_mm256_maddubs_epi16(magnitudes[p], chosen),
                                      _mm256_set1_epi16(1), sums[p][v]);
            __asm__ volatile("" : "+x"(sums[p][v]));
        }
    }
}

TARGET SFE_INLINE void pair_tile(const sfe_int8_gemm_args *job, const pair_step *left, size_t row,
                                 size_t column, size_t pairs) {
    const size_t steps = job->depth / GROUP / 2;
    const int_vector *right = (const void *)(job->right + 2 * column * job->depth);
    int_vector sums[TILE_PAIRS][MAX_VECTORS];
    clear_sums(sums, pairs, PANEL_VECTORS);
    for (size_t s = 0; s < steps; s++)
        UNROLLED for (size_t group = 0; group < 2; group++, right += PANEL_VECTORS) {
            add_group(sums, left + s, steps, pairs, group, right);
        }
    UNROLLED for (size_t p = 0; p < pairs; p++) {
        store_pair(job, sums[p], row + 2 * p, column);
    }
}

/* An odd last row is paired with itself. */
TARGET static void multiply_int8(const sfe_int8_gemm_args *job) {
    const size_t depth = job->depth, steps = depth / GROUP / 2, pairs = sfe_divide_up(job->rows, 2);
    pair_step *left = job->scratch;
    for (size_t row = 0; row < job->rows; row += 2)
        pack_pair(job->left + row * depth, job->left + sfe_min(row + 1, job->rows - 1) * depth,
                  depth, left + row / 2 * steps);
    for (size_t column = 0; column < job->columns; column += SFE_PANEL) {
        size_t p = 0;
        for (; p + TILE_PAIRS <= pairs; p += TILE_PAIRS)
            pair_tile(job, left + p * steps, 2 * p, column, TILE_PAIRS);
        if (p < pairs)
            pair_tile(job, left + p * steps, 2 * p, column, 1);
    }
}
