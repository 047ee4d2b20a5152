/* The 8-bit product of tiles.h, for a kernel that has none of its own. Each value's sign selects
 * one of two vectors of weights. The kernel defines INT8_TILE and dot_add; and sign_group, the
 * signs of a group of values, by which int_select chooses, and which spread_signs makes from a byte
 * of 1 or 0 for each. */

enum { GROUP = 4, INT8_BLOCK = GROUP * SFE_PANEL }; /* A group is the depth of one dot_add. */

static size_t int8_size(size_t depth, size_t columns) {
    return 2 * depth * columns;
}

static void set_int8(const sfe_int8_weights *right, size_t k, bool is_negative, size_t j,
                     int8_t weight) {
    const size_t block = (j / SFE_PANEL * right->depth + k) / GROUP * 2 + is_negative;
    right->values[(block * SFE_PANEL + j % SFE_PANEL) * GROUP + k % GROUP] = weight;
}

/* The scratch holds each value's magnitude, and then each group's signs. */
static sign_group *signs_of(const sfe_int8_gemm_args *job) {
    return (sign_group *)((int8_t *)job->scratch + job->rows * job->right.depth);
}

TARGET SFE_INLINE void part_signs(const int8_t *restrict values, size_t count,
                                  int8_t *restrict magnitudes, sign_group *restrict signs) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        magnitudes[i] = (int8_t)abs(values[i]);
#pragma omp simd
    for (size_t g = 0; g < count / GROUP; g++) {
        uint32_t group;
        memcpy(&group, values + g * GROUP, sizeof group);
        signs[g] = spread_signs(group >> 7 & 0x01010101);
    }
}

TARGET SFE_INLINE void int8_tile(const void *args, size_t row, size_t column, size_t rows,
                                 size_t panels) {
    const sfe_int8_gemm_args *job = args;
    const size_t vectors = PER_PANEL * panels, depth = job->right.depth, groups = depth / GROUP;
    const int32_t *magnitudes = (const int32_t *)job->scratch + row * groups;
    const sign_group *signs = signs_of(job) + row * groups;
    const int8_t *right = job->right.values + 2 * column * depth;
    int_vector sums[MAX_ROWS][MAX_VECTORS];

    clear_sums(sums, rows, vectors);
    for (size_t g = 0; g < groups; g++, right += 2 * INT8_BLOCK) {
        int_vector positive[MAX_VECTORS], negative[MAX_VECTORS];
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            const int8_t *w =
                right + v / PER_PANEL * 2 * SFE_PANEL * depth + v % PER_PANEL * sizeof(int_vector);
            positive[v] = int_load((const void *)w);
            negative[v] = int_load((const void *)(w + INT8_BLOCK));
        }
        UNROLLED for (size_t i = 0; i < rows; i++) {
            const int_vector magnitude = int_repeat(magnitudes[i * groups + g]);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                const int_vector chosen =
                    int_select(signs[i * groups + g], negative[v], positive[v]);
                sums[i][v] = dot_add(magnitude, chosen, sums[i][v]);
            }
        }
    }
    store_sums(sums, rows, vectors, job->out + row * job->right.columns + column,
               job->right.columns);
}

TARGET static void multiply_int8(const sfe_int8_gemm_args *job) {
    part_signs(job->left, job->rows * job->right.depth, job->scratch, signs_of(job));
    cover(int8_tile, job, job->rows, job->right.columns, (tile_shape){INT8_TILE});
}
