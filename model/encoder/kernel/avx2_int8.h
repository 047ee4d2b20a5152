/* AVX2's 8-bit product. Without VNNI, choosing weights by sign and widening each product would cost
 * as much as multiplying. So the weights are a table, with a line for each pair of values and each
 * pattern of their signs, and the products of a run of pairs are added in 16 bits. */

enum {
    PATTERNS = 4,
    LONG_RUN = 4, /* pairs */
    SHORT_RUN = 2,
    MOST_IN_RUN = INT16_MAX / INT8_MAX, /* the sum of magnitudes that cannot overflow */
    LONG_RUN_MEAN = 22,                 /* the mean magnitude at which few long runs pass that */
    BLOCK = 80,                         /* pairs whose lines stay in the cache for all the rows */
    STRIP = 4,                          /* panels */
};

_Static_assert(BLOCK / SHORT_RUN <= 128, "add_widened takes no more terms");

/* The pairs of a row, or of several. */
typedef struct {
    uint32_t *offsets;   /* in bytes, of each one's line */
    int32_t *magnitudes; /* both of them, twice */
} pairs;

static pairs pairs_from(pairs all, size_t first) {
    return (pairs){all.offsets + first, all.magnitudes + first};
}

/* In bytes. The weights of two columns take the room of one float. */
static size_t line_size(size_t columns) {
    return sfe_stride_for(columns / 2) * sizeof(float);
}

static size_t int8_size(size_t depth, size_t columns) {
    return depth / 2 * PATTERNS * line_size(columns);
}

/* The middle quarters of a panel change places, since add_widened changes them back. */
static void set_int8(const sfe_int8_weights *right, size_t k, bool is_negative, size_t j,
                     int8_t weight) {
    const size_t place = (j & ~(size_t)12) | (j & 4) << 1 | (j & 8) >> 1;
    const size_t line = line_size(right->columns);
    int8_t *first = right->values + k / 2 * PATTERNS * line + 2 * place + k % 2;
    for (size_t pattern = 0; pattern < PATTERNS; pattern++)
        if ((pattern >> k % 2 & 1) == is_negative)
            first[pattern * line] = weight;
}

/* `wrapped` is a sum modulo 65536, and `high` is the sum of its terms' high bytes. With up to 128
 * terms, their difference gives the sum of the low bytes. */
TARGET SFE_INLINE void add_widened(int_vector wrapped, int_vector high, int32_t *out) {
    const int_vector low = _mm256_sub_epi16(wrapped, _mm256_slli_epi16(high, 8));
    const int_vector halves[] = {_mm256_unpacklo_epi16(low, high),
                                 _mm256_unpackhi_epi16(low, high)};
    UNROLLED for (size_t h = 0; h < 2; h++, out += LANES) {
        int_store((void *)out,
                  pair_dot_add(halves[h], int_repeat(1 | 256 << 16), int_load((void *)out)));
    }
}

/* Adds the products of `count` pairs to some panels of one row. The empty assembly keeps GCC from
 * reordering until it runs out of registers, and from indexing each load. */
TARGET SFE_INLINE void add_pairs(pairs left, size_t count, size_t run, const int8_t *table,
                                 size_t panels, int32_t *out) {
    int_vector wrapped[STRIP] = {0}, high[STRIP] = {0};
    __asm__("" : "+r"(table));
    for (size_t first = 0; first < count; first += run) {
        int_vector sums[STRIP];
        UNROLLED for (size_t p = 0; p < run; p++) {
            const int_vector magnitudes = int_repeat(left.magnitudes[first + p]);
            const int_vector *weights = (const void *)(table + left.offsets[first + p]);
            __asm__("" : "+r"(weights));
            UNROLLED for (size_t v = 0; v < panels; v++) {
                const int_vector products = _mm256_maddubs_epi16(magnitudes, int_load(weights + v));
                sums[v] = p == 0 ? products : _mm256_add_epi16(sums[v], products);
                __asm__ volatile("" : "+x"(sums[v]));
            }
        }
        UNROLLED for (size_t v = 0; v < panels; v++) {
            wrapped[v] = _mm256_add_epi16(wrapped[v], sums[v]);
            high[v] = _mm256_add_epi16(high[v], _mm256_srai_epi16(sums[v], 8));
            __asm__ volatile("" : "+x"(wrapped[v]), "+x"(high[v]));
        }
    }
    UNROLLED for (size_t v = 0; v < panels; v++) {
        add_widened(wrapped[v], high[v], out + v * SFE_PANEL);
    }
}

/* A pair that could make its run overflow is added alone, and then counts as zero. */
TARGET static void lighten_run(const sfe_int8_weights *right, pairs left, size_t run,
                               int32_t *out) {
    int total = 0;
    for (size_t p = 0; p < run; p++) {
        const int both = (left.magnitudes[p] & 0xff) + (left.magnitudes[p] >> 24);
        if (total + both <= MOST_IN_RUN) {
            total += both;
            continue;
        }
        for (size_t j = 0; j < right->columns; j += SFE_PANEL)
            add_pairs(pairs_from(left, p), 1, 1, right->values + 2 * j, 1, out + j);
        left.magnitudes[p] = 0;
    }
}

TARGET SFE_INLINE bool has_heavy_run(__m128i magnitudes, size_t run) {
    const __m128i totals =
        run == LONG_RUN
            ? _mm_sad_epu8(magnitudes, _mm_setzero_si128())
            : _mm_madd_epi16(_mm_maddubs_epi16(magnitudes, _mm_set1_epi8(1)), _mm_set1_epi16(1));
    return _mm_movemask_epi8(_mm_cmpgt_epi32(totals, _mm_set1_epi32(MOST_IN_RUN))) != 0;
}

TARGET SFE_INLINE void pair_up(const sfe_int8_weights *right, const int8_t *row, size_t run,
                               pairs left, int32_t *out) {
    const int_vector line = int_repeat((int)line_size(right->columns));
    int_vector first_lines = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    for (const int8_t *end = row + right->depth; row < end; row += SFE_INT8_STEP) {
        const __m128i values = _mm_loadu_si128((const void *)row), sizes = _mm_abs_epi8(values);
        const int_vector signs = _mm256_srli_epi16(_mm256_cvtepi8_epi16(values), 15);
        const int_vector lines = pair_dot_add(signs, int_repeat(1 | 2 << 16), first_lines);
        const int_vector once = _mm256_cvtepu16_epi32(sizes);
        int_store((void *)left.offsets, _mm256_mullo_epi32(lines, line));
        int_store((void *)left.magnitudes, once | _mm256_slli_epi32(once, 16));
        if (has_heavy_run(sizes, run))
            for (size_t p = 0; p < LANES; p += run)
                lighten_run(right, pairs_from(left, p), run, out);
        first_lines = _mm256_add_epi32(first_lines, int_repeat(LANES * PATTERNS));
        left = pairs_from(left, LANES);
    }
}

TARGET SFE_INLINE void add_strip(const sfe_int8_gemm_args *job, pairs left, size_t run,
                                 size_t column, size_t panels) {
    const size_t in_row = job->right.depth / 2, columns = job->right.columns, rows = job->rows;
    const int8_t *table = job->right.values + 2 * column;
    int32_t *out = job->out + column;
    for (size_t first = 0; first < in_row; first += BLOCK)
        for (size_t i = 0; i < rows; i++)
            add_pairs(pairs_from(left, i * in_row + first), sfe_min(BLOCK, in_row - first), run,
                      table, panels, out + i * columns);
}

TARGET SFE_INLINE void multiply_in_runs(const sfe_int8_gemm_args *job, size_t run) {
    const size_t depth = job->right.depth, columns = job->right.columns;
    const pairs left = {job->scratch, (int32_t *)job->scratch + job->rows * depth / 2};
    memset(job->out, 0, job->rows * columns * sizeof *job->out);
    for (size_t i = 0; i < job->rows; i++)
        pair_up(&job->right, job->left + i * depth, run, pairs_from(left, i * depth / 2),
                job->out + i * columns);
    size_t column = 0;
    for (; column + STRIP * SFE_PANEL <= columns; column += STRIP * SFE_PANEL)
        add_strip(job, left, run, column, STRIP);
    for (; column + 2 * SFE_PANEL <= columns; column += 2 * SFE_PANEL)
        add_strip(job, left, run, column, 2);
    if (column < columns)
        add_strip(job, left, run, column, 1);
}

/* Either length of run gives the exact sums, so the first row may choose for all. */
TARGET static void multiply_int8(const sfe_int8_gemm_args *job) {
    int total = 0;
    for (size_t k = 0; job->rows > 0 && k < job->right.depth; k++)
        total += abs(job->left[k]);
    if ((size_t)total <= LONG_RUN_MEAN * job->right.depth)
        multiply_in_runs(job, LONG_RUN);
    else
        multiply_in_runs(job, SHORT_RUN);
}
