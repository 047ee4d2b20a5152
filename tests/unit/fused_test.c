/* Each kernel gives the very bits of plain chains of fmaf, and of the plain integer product, at
 * every shape of tile. This needs only libc, so that it can be built for other processors and run
 * on an emulator. */
#include "common/random.h"
#include "common/sizes.h"
#include "model/encoder/kernel/kernel.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 14, DEPTH = 37, COLUMNS = 160, STEP = 13, SKIPPED = 77 };

static float left[ROWS * STEP + DEPTH], right[DEPTH * COLUMNS], start[COLUMNS];

/* Only the plain kernel may round its products, and only on a processor that cannot fuse them. */
static bool rounds_products;

static float multiply_add(float a, float b, float sum) {
    return rounds_products ? a * b + sum : fmaf(a, b, sum);
}

static float chain(size_t i, size_t j) {
    float sum = start[j];
    for (size_t k = 0; k < DEPTH; k++)
        sum = multiply_add(left[i * STEP + k], right[k * COLUMNS + j], sum);
    return sum;
}

static size_t count_wrong(const sfe_kernel *kernel, size_t rows, size_t columns) {
    float out[ROWS][COLUMNS] = {{0}};
    kernel->multiply(&(sfe_gemm_args){.rows = rows,
                                      .depth = DEPTH,
                                      .columns = columns,
                                      .left = left,
                                      .left_row = STEP,
                                      .left_step = 1,
                                      .right = right,
                                      .right_panel = SFE_PANEL,
                                      .right_step = COLUMNS,
                                      .start = start,
                                      .out = *out,
                                      .out_row = COLUMNS});
    size_t wrong = 0;
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < COLUMNS; j++)
            wrong += out[i][j] != (i < rows && j < columns ? chain(i, j) : 0);
    return wrong;
}

static void fill(float *values, size_t count, sfe_random *random) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)sfe_random_normal(random);
}

/* Within +-`limit`, and a multiple of `step`, which divides that. */
static int draw(sfe_random *random, int limit, int step) {
    return (int)(sfe_random_bits(random) % (uint64_t)(2 * limit / step + 1)) * step - limit;
}

/* With only the extreme values, a kernel that saturates would show. */
static size_t count_wrong_int8(const sfe_kernel *kernel, size_t rows, size_t columns,
                               sfe_random *random) {
    enum { INT8_DEPTH = 32 };
    const int step = rows % 2 ? 127 : 1;
    alignas(SFE_CACHE_LINE) int8_t packed[8 * INT8_DEPTH * COLUMNS] = {0};
    int8_t x[ROWS * INT8_DEPTH], w[INT8_DEPTH][2][COLUMNS];
    int32_t out[ROWS * COLUMNS] = {0}, plain[ROWS * COLUMNS] = {0};
    max_align_t scratch[ROWS * INT8_DEPTH];
    const sfe_int8_weights weights = {INT8_DEPTH, columns, packed};
    for (size_t i = 0; i < sizeof x; i++)
        x[i] = (int8_t)draw(random, 127, step);
    for (size_t k = 0; k < INT8_DEPTH; k++) {
        for (size_t i = 0; i < 2 * columns; i++) {
            w[k][i % 2][i / 2] = (int8_t)draw(random, 127, step);
            kernel->set_int8(&weights, k, i % 2, i / 2, w[k][i % 2][i / 2]);
        }
    }
    kernel->multiply_int8(&(sfe_int8_gemm_args){rows, x, weights, out, scratch});
    for (size_t i = 0; i < rows * columns; i++) {
        const int8_t *row = x + i / columns * INT8_DEPTH;
        for (size_t k = 0; k < INT8_DEPTH; k++)
            plain[i] += abs(row[k]) * w[k][row[k] < 0][i % columns];
    }
    return memcmp(out, plain, sizeof out) != 0;
}

static size_t count_wrong_int16(const sfe_kernel *kernel, size_t rows, size_t columns,
                                sfe_random *random) {
    enum { INT16_DEPTH = 18 };
    int16_t x[ROWS * STEP + INT16_DEPTH], w[INT16_DEPTH * COLUMNS];
    int32_t out[ROWS * COLUMNS] = {0}, plain[ROWS * COLUMNS] = {0};
    for (size_t i = 0; i < SFE_COUNT(x); i++)
        x[i] = (int16_t)draw(random, INT16_MAX, rows % 2 ? INT16_MAX : 1);
    for (size_t i = 0; i < SFE_COUNT(w); i++)
        w[i] = (int16_t)draw(random, UINT16_MAX / INT16_DEPTH, 1);
    kernel->multiply_int16(&(sfe_int16_gemm_args){rows, INT16_DEPTH, columns, x, STEP, w, out});
    for (size_t i = 0; i < rows * columns; i++)
        for (size_t k = 0; k < INT16_DEPTH; k++)
            plain[i] += x[i / columns * STEP + k] * w[sfe_int16_index(INT16_DEPTH, k, i % columns)];
    return memcmp(out, plain, sizeof out) != 0;
}

/* A chain for each column of a panel, and then their sum by halves. */
static float dot_chains(const float *row, size_t columns) {
    float sums[SFE_PANEL] = {0};
    for (size_t j = 0; j < columns; j++)
        sums[j % SFE_PANEL] = multiply_add(start[j], row[j], sums[j % SFE_PANEL]);
    for (size_t half = SFE_PANEL / 2; half > 0; half /= 2)
        for (size_t j = 0; j < half; j++)
            sums[j] += sums[half + j];
    return sums[0];
}

static size_t count_wrong_sparse(const sfe_kernel *kernel, size_t columns) {
    const uint8_t count = DEPTH;
    sfe_entry entries[DEPTH];
    float out[COLUMNS] = {0};
    for (uint32_t k = 0; k < DEPTH; k++)
        entries[k] = (sfe_entry){.value = left[k], .offset = k * COLUMNS};
    const sfe_sparse_args job = {.rows = 1,
                                 .columns = columns,
                                 .left = entries,
                                 .counts = &count,
                                 .right = right,
                                 .start = start,
                                 .out = out};
    size_t wrong = 0;
    kernel->multiply_sparse(&job);
    for (size_t j = 0; j < COLUMNS; j++)
        wrong += out[j] != (j < columns ? chain(0, j) : 0);
    kernel->sample_product(&job);
    for (size_t k = 0; k < DEPTH; k++)
        wrong += entries[k].value != dot_chains(right + k * COLUMNS, columns);
    return wrong;
}

static bool passes(const sfe_kernel *kernel, sfe_random *random) {
#ifndef FP_FAST_FMAF
    rounds_products = strcmp(kernel->name, "plain") == 0;
#endif
    size_t wrong = 0;
    for (size_t rows = 1; rows <= ROWS; rows++) {
        for (size_t columns = 1; columns <= COLUMNS; columns++)
            wrong += count_wrong(kernel, rows, columns);
        for (size_t columns = SFE_PANEL; columns <= COLUMNS; columns += SFE_PANEL)
            wrong += count_wrong_int8(kernel, rows, columns, random) +
                     count_wrong_int16(kernel, rows, columns, random);
    }
    for (size_t columns = SFE_PANEL; columns <= COLUMNS; columns += SFE_PANEL)
        wrong += count_wrong_sparse(kernel, columns);
    printf("%s kernel: %zu wrong\n", kernel->name, wrong);
    return wrong == 0;
}

int main(void) {
#ifdef __aarch64__
    const sfe_kernel *const kernels[] = {&sfe_kernel_neon, &sfe_kernel_neon_dot, &sfe_kernel_plain,
                                         NULL};
#elif defined(EMULATES_AVX512)
    const sfe_kernel *const kernels[] = {&sfe_kernel_avx512, &sfe_kernel_avx512_vnni, NULL};
#else
    const sfe_kernel *const *kernels = sfe_kernels;
#endif
    sfe_random random = {.state = 9};
    fill(left, sizeof left / sizeof *left, &random);
    fill(right, sizeof right / sizeof *right, &random);
    fill(start, COLUMNS, &random);
    int status = SKIPPED;
    for (size_t i = 0; kernels[i] && status != 1; i++) {
        if (!kernels[i]->is_supported())
            printf("%s kernel: skipped, as this processor lacks it\n", kernels[i]->name);
        else
            status = passes(kernels[i], &random) ? 0 : 1;
    }
    return status;
}
