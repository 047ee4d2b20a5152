/* A fused kernel gives the very bits of a plain chain of fmaf, at every shape of tile. This needs
 * only libc, so that it can be built for Arm and run on an emulator. */
#include "common/random.h"
#include "model/kernel/kernel.h"

#include <stdio.h>

#ifndef KERNEL
#define KERNEL (*sfe_kernels[0])
#endif

enum { ROWS = 14, DEPTH = 37, COLUMNS = 96, STEP = 13, SKIPPED = 77 };

static float left[ROWS * STEP + DEPTH], right[DEPTH * COLUMNS], start[COLUMNS];

static float chain(size_t i, size_t j) {
    float sum = start[j];
    for (size_t k = 0; k < DEPTH; k++)
        sum = fmaf(left[i * STEP + k], right[k * COLUMNS + j], sum);
    return sum;
}

static size_t count_wrong(size_t rows, size_t columns) {
    float out[ROWS][COLUMNS] = {{0}};
    KERNEL.multiply(&(sfe_gemm_args){.rows = rows,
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

int main(void) {
    if (!KERNEL.packs || !KERNEL.is_supported())
        return SKIPPED;
    sfe_random random = {.state = 9};
    fill(left, sizeof left / sizeof *left, &random);
    fill(right, sizeof right / sizeof *right, &random);
    fill(start, COLUMNS, &random);
    size_t wrong = 0;
    for (size_t rows = 1; rows <= ROWS; rows++)
        for (size_t columns = 1; columns <= COLUMNS; columns++)
            wrong += count_wrong(rows, columns);
    printf("%s kernel: %zu wrong values in %d shapes\n", KERNEL.name, wrong, ROWS * COLUMNS);
    return wrong > 0;
}
