/* The 8-bit product of tiles.h, for a kernel that has none of its own. Each value's sign selects
 * one of two vectors of weights. The kernel defines int_select and dot_add, and INT8_TILE. */

enum { GROUP = 4, INT8_BLOCK = GROUP * SFE_PANEL }; /* A group is the depth of one dot_add. */

/* Magnitudes and signs lie together, as loading them from two arrays takes a quarter longer. */
typedef struct {
    int32_t magnitudes, signs; /* a byte for each value; a sign is 255 if it is negative, or 0 */
} int8_group;

static size_t int8_index(size_t depth, size_t k, bool is_negative, size_t j) {
    const size_t block = (j / SFE_PANEL * depth + k) / GROUP * 2 + is_negative;
    return (block * SFE_PANEL + j % SFE_PANEL) * GROUP + k % GROUP;
}

TARGET SFE_INLINE void make_groups(const int8_t *values, size_t count, int8_group *groups) {
    typedef int8_t bytes __attribute__((vector_size(16)));
    typedef int32_t words __attribute__((vector_size(16)));
    for (size_t i = 0; i < count; i += sizeof(bytes)) {
        bytes x;
        memcpy(&x, values + i, sizeof x);
        const bytes is_negative = x < 0;
        const words magnitudes = (words)((x ^ is_negative) - is_negative),
                    signs = (words)is_negative;
        const words both[] = {__builtin_shufflevector(magnitudes, signs, 0, 4, 1, 5),
                              __builtin_shufflevector(magnitudes, signs, 2, 6, 3, 7)};
        memcpy(groups + i / GROUP, both, sizeof both);
    }
}

TARGET SFE_INLINE void int8_tile(const void *args, size_t row, size_t column, size_t rows,
                                 size_t panels) {
    const sfe_int8_gemm_args *job = args;
    const size_t vectors = PER_PANEL * panels, depth = job->depth, groups = depth / GROUP;
    const int8_group *left = (const int8_group *)job->scratch + row * groups;
    const int8_t *right = job->right + 2 * column * depth;
    int_vector sums[MAX_ROWS][MAX_VECTORS];

    clear_sums(sums, rows, vectors);
    for (size_t g = 0; g < groups; g++, right += 2 * INT8_BLOCK) {
        UNROLLED for (size_t i = 0; i < rows; i++) {
            const int_vector magnitude = int_repeat(left[i * groups + g].magnitudes);
            const int_vector sign = int_repeat(left[i * groups + g].signs);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                const int8_t *w = right + v / PER_PANEL * 2 * SFE_PANEL * depth +
                                  v % PER_PANEL * sizeof(int_vector);
                const int_vector positive = int_load((const void *)w);
                const int_vector negative = int_load((const void *)(w + INT8_BLOCK));
                sums[i][v] = dot_add(magnitude, int_select(sign, negative, positive), sums[i][v]);
            }
        }
    }
    store_sums(sums, rows, vectors, job->out + row * job->columns + column, job->columns);
}

TARGET static void multiply_int8(const sfe_int8_gemm_args *job) {
    make_groups(job->left, job->rows * job->depth, job->scratch);
    cover(int8_tile, job, job->rows, job->columns, (tile_shape){INT8_TILE});
}
