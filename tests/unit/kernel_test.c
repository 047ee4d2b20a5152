/* Every kernel that this processor runs, against the plain sum in double precision. */
#include "dsp/simd.h"
#include "model/kernel/kernel.h"
#include "tests/support/check.h"

static sfe_gemm_args random_job(sfe_random *random, bool packed) {
    const size_t rows = 1 + pick(random, 40), depth = 1 + pick(random, 300);
    const size_t columns = 1 + pick(random, 150), padded = sfe_round_up(columns, SFE_PANEL);
    const bool transposed = pick(random, 2);
    const size_t left_row = transposed ? 1 : 13, left_step = transposed ? 13 : 1;
    return (sfe_gemm_args){
        .rows = rows,
        .depth = depth,
        .columns = columns,
        .first_row = pick(random, 1000),
        .left = random_floats(random, (rows - 1) * left_row + (depth - 1) * left_step + 1),
        .left_row = left_row,
        .left_step = left_step,
        .right = random_floats(random, depth * padded),
        .right_panel = packed ? depth * SFE_PANEL : SFE_PANEL,
        .right_step = packed ? SFE_PANEL : padded,
        .start = random_floats(random, rows * padded),
        .start_row = pick(random, 2) * padded,
        .out = random_floats(random, rows * columns),
        .out_row = columns,
    };
}

static double plain_sum(const sfe_gemm_args *job, size_t i, size_t j) {
    double sum = job->start[i * job->start_row + j];
    for (size_t k = 0; k < job->depth; k++)
        sum += (double)job->left[i * job->left_row + k * job->left_step] *
               job->right[j / SFE_PANEL * job->right_panel + k * job->right_step + j % SFE_PANEL];
    return sum;
}

static void check_in_pieces(const sfe_kernel *kernel, const sfe_gemm_args *job,
                            sfe_random *random) {
    float *out = random_floats(random, job->rows * job->columns);
    sfe_gemm_args piece = *job;
    for (size_t row = 0; row < job->rows; row += piece.rows) {
        piece.rows = sfe_min(1 + pick(random, 8), job->rows - row);
        piece.first_row = job->first_row + row;
        piece.left = job->left + row * job->left_row;
        piece.start = job->start + row * job->start_row;
        piece.out = out + row * job->columns;
        kernel->multiply(&piece);
    }
    assert_memory_equal(out, job->out, job->rows * job->columns * sizeof *out);
    free(out);
}

TEST(kernels_give_the_plain_sum_and_the_same_bits_in_any_pieces) {
    for (const sfe_kernel *const *kernel = sfe_kernels; *kernel; kernel++) {
        sfe_random random = {.state = 7};
        for (int round = 0; (*kernel)->is_supported() && round < 150; round++) {
            const sfe_gemm_args job = random_job(&random, (*kernel)->packs && round % 2);
            (*kernel)->multiply(&job);
            for (size_t i = 0; i < job.rows; i++)
                for (size_t j = 0; j < job.columns; j++)
                    assert_near(job.out[i * job.columns + j], plain_sum(&job, i, j), 1e-4);
            check_in_pieces(*kernel, &job, &random);
            free((void *)job.left);
            free((void *)job.right);
            free((void *)job.start);
            free(job.out);
        }
    }
}

/* Every other round has only the extreme values, where a kernel could saturate. */
static void check_int8(void (*multiply)(const sfe_int8_gemm_args *), sfe_random *random,
                       bool is_extreme) {
    const size_t rows = 1 + pick(random, 11), depth = SFE_GROUP * (1 + pick(random, 140));
    const size_t columns = SFE_PANEL * (1 + pick(random, 10));
    uint8_t *left = malloc(rows * depth);
    int8_t *right = malloc(depth * columns);
    int32_t *out = malloc(rows * columns * sizeof *out);
    require(left && right && out);
    for (size_t i = 0; i < rows * depth; i++)
        left[i] = (uint8_t)(is_extreme ? 127 : pick(random, 128));
    for (size_t i = 0; i < depth * columns; i++)
        right[i] = (int8_t)((int)(is_extreme ? 254 * pick(random, 2) : pick(random, 255)) - 127);
    multiply(&(sfe_int8_gemm_args){.rows = rows,
                                   .depth = depth,
                                   .columns = columns,
                                   .left = left,
                                   .right = right,
                                   .out = out});
    for (size_t i = 0; i < rows * columns; i++) {
        int32_t sum = 0;
        for (size_t k = 0; k < depth; k++)
            sum += left[i / columns * depth + k] * right[sfe_int8_index(depth, k, i % columns)];
        assert_int_equal(out[i], sum);
    }
    free(left);
    free(right);
    free(out);
}

TEST(integer_kernels_give_the_exact_sum) {
    sfe_random random = {.state = 9};
    for (int round = 0; round < 40; round++) {
        for (const sfe_kernel *const *kernel = sfe_kernels; *kernel; kernel++)
            if ((*kernel)->is_supported())
                check_int8((*kernel)->multiply_int8, &random, round % 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_kernels_give_the_exact_sum),
        cmocka_unit_test(kernels_give_the_plain_sum_and_the_same_bits_in_any_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
