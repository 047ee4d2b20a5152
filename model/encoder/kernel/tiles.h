/* The body of every kernel. It defines TILED_PRODUCTS, the members of an sfe_kernel. The file that
 * includes it first defines these:
 *
 *     processor: TARGET, an attribute for the functions; IS_SUPPORTED, a condition
 *     floats:    vector, load, store, repeat, multiply_add
 *     integers:  int_vector, int_load, int_store, int_repeat, pair_dot_add; INT8_PRODUCT, a header
 *     shapes:    FLOAT_TILE and INT16_TILE, each the members of a tile_shape; SPARSE_PANELS
 *
 * Each float output is summed by multiply-adds in a fixed order, so neither the shape of the tile
 * nor the width of a vector changes a bit. */
#include "dsp/simd.h"
#include "model/encoder/kernel/kernel.h"

#define UNROLLED _Pragma("GCC unroll 16")

enum {
    MAX_ROWS = 6,
    MAX_VECTORS = 16,
    LANES = sizeof(vector) / sizeof(float),
    PER_PANEL = SFE_PANEL / LANES,
};

typedef struct {
    size_t rows, panels;
    size_t panels_of_one_row; /* a live stream's row or two take more, to keep the adders busy */
} tile_shape;

/* `rows` and `panels` are constants at each call, so the sums stay in registers. */
typedef void tile_function(const void *args, size_t row, size_t column, size_t rows, size_t panels);

TARGET SFE_INLINE void float_tile(const void *args, size_t row, size_t column, size_t rows,
                                  size_t panels) {
    const sfe_gemm_args *job = args;
    const size_t vectors = PER_PANEL * panels, left_row = job->left_row,
                 right_panel = job->right_panel;
    const float *left = job->left + row * left_row;
    const float *right = job->right + column / SFE_PANEL * right_panel;
    const float *start = job->start + row * job->start_row + column;
    vector sums[MAX_ROWS][MAX_VECTORS];

    UNROLLED for (size_t i = 0; i < rows; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[i][v] = load(start + i * job->start_row + v * LANES);
        }
    }
    for (size_t k = job->depth; k > 0; k--, left += job->left_step, right += job->right_step) {
        UNROLLED for (size_t i = 0; i < rows; i++) {
            const vector x = repeat(left[i * left_row]);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                const vector w = load(right + v / PER_PANEL * right_panel + v % PER_PANEL * LANES);
                sums[i][v] = multiply_add(x, w, sums[i][v]);
            }
        }
    }
    const size_t wanted = job->columns - column;
    UNROLLED for (size_t i = 0; i < rows; i++) {
        float *out = job->out + (row + i) * job->out_row + column;
        float overhang[MAX_VECTORS * LANES];
        float *to = wanted >= vectors * LANES ? out : overhang;
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            store(to + v * LANES, sums[i][v]);
        }
        if (to != out)
            memcpy(out, overhang, wanted * sizeof *out);
    }
}

TARGET SFE_INLINE void clear_sums(int_vector sums[][MAX_VECTORS], size_t rows, size_t vectors) {
    UNROLLED for (size_t i = 0; i < rows; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[i][v] = int_repeat(0);
        }
    }
}

TARGET SFE_INLINE void store_sums(int_vector sums[][MAX_VECTORS], size_t rows, size_t vectors,
                                  int32_t *out, size_t out_row) {
    UNROLLED for (size_t i = 0; i < rows; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            int_store((void *)(out + i * out_row + v * LANES), sums[i][v]);
        }
    }
}

TARGET SFE_INLINE void int16_tile(const void *args, size_t row, size_t column, size_t rows,
                                  size_t panels) {
    const sfe_int16_gemm_args *job = args;
    const size_t vectors = PER_PANEL * panels, depth = job->depth, left_row = job->left_row;
    const int16_t *left = job->left + row * left_row, *right = job->right + column * depth;
    int_vector sums[MAX_ROWS][MAX_VECTORS];

    clear_sums(sums, rows, vectors);
    for (size_t k = 0; k < depth; k += 2, right += 2 * SFE_PANEL) {
        UNROLLED for (size_t i = 0; i < rows; i++) {
            int32_t pair;
            memcpy(&pair, left + i * left_row + k, sizeof pair);
            const int_vector x = int_repeat(pair);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                const int16_t *w =
                    right + v / PER_PANEL * SFE_PANEL * depth + v % PER_PANEL * 2 * LANES;
                sums[i][v] = pair_dot_add(x, int_load((const void *)w), sums[i][v]);
            }
        }
    }
    store_sums(sums, rows, vectors, job->out + row * job->columns + column, job->columns);
}

/* Computes the rows of some panels. If one or two rows are left over, last_rows does those. */
TARGET SFE_INLINE void strip(tile_function *tile, const void *job, size_t rows, size_t column,
                             size_t tile_rows, size_t panels) {
    const size_t rest = rows % tile_rows, whole = rows - rest;
    for (size_t row = 0; row < whole; row += tile_rows)
        tile(job, row, column, tile_rows, panels);
    if (rest == 5)
        tile(job, whole, column, 5, panels);
    else if (rest == 4)
        tile(job, whole, column, 4, panels);
    else if (rest == 3)
        tile(job, whole, column, 3, panels);
}

TARGET SFE_INLINE void last_rows(tile_function *tile, const void *job, size_t row, size_t rows,
                                 size_t columns, size_t panels) {
    size_t column = 0;
    for (; column + panels * SFE_PANEL <= columns; column += panels * SFE_PANEL)
        tile(job, row, column, rows, panels);
    for (; column < columns; column += SFE_PANEL)
        tile(job, row, column, rows, 1);
}

/* The outer loop is over panels, so that they stay in the cache while the rows pass them. */
TARGET SFE_INLINE void cover(tile_function *tile, const void *job, size_t rows, size_t columns,
                             tile_shape shape) {
    const size_t padded = sfe_round_up(columns, SFE_PANEL), width = shape.panels * SFE_PANEL;
    size_t column = 0;
    for (; column + width <= padded; column += width)
        strip(tile, job, rows, column, shape.rows, shape.panels);
    for (; shape.panels > 2 && column + 2 * SFE_PANEL <= padded; column += 2 * SFE_PANEL)
        strip(tile, job, rows, column, shape.rows, 2);
    for (; column < padded; column += SFE_PANEL)
        strip(tile, job, rows, column, shape.rows, 1);
    if (rows % shape.rows == 2)
        last_rows(tile, job, rows - 2, 2, padded, shape.panels_of_one_row / 2);
    else if (rows % shape.rows == 1)
        last_rows(tile, job, rows - 1, 1, padded, shape.panels_of_one_row);
}

TARGET static void multiply(const sfe_gemm_args *job) {
    cover(float_tile, job, job->rows, job->columns, (tile_shape){FLOAT_TILE});
}

TARGET static void multiply_int16(const sfe_int16_gemm_args *job) {
    cover(int16_tile, job, job->rows, job->columns, (tile_shape){INT16_TILE});
}

#include INT8_PRODUCT
#include "model/encoder/kernel/sparse_tiles.h"

static bool is_supported(void) {
    return IS_SUPPORTED;
}

#define TILED_PRODUCTS                                                                             \
    .is_supported = is_supported, .multiply = multiply, .multiply_int16 = multiply_int16,          \
    .multiply_int8 = multiply_int8, .int8_size = int8_size, .set_int8 = set_int8,                  \
    .multiply_sparse = multiply_sparse, .sample_product = sample_product
