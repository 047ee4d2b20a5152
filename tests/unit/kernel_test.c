/* Every kernel that this processor runs, against the plain sum in double precision. */
#include "dsp/simd.h"
#include "model/encoder/kernel/kernel.h"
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
            const sfe_gemm_args job = random_job(&random, round % 2);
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

/* With only the extreme values, a kernel could saturate or overflow. Quiet values with a few loud
 * ones make the AVX2 kernel take long runs, and find that some are too heavy. */
typedef enum { ANY, EXTREME, QUIET, FULL, BYTE_KINDS } byte_kind;

static int8_t random_byte(sfe_random *random, byte_kind kind) {
    if (kind == FULL)
        return 127;
    if (kind == QUIET && pick(random, 12) > 0)
        return (int8_t)((int)pick(random, 41) - 20);
    return (int8_t)((int)(kind == ANY ? pick(random, 255) : 254 * pick(random, 2)) - 127);
}

static void check_int8(const sfe_kernel *kernel, sfe_random *random, byte_kind values,
                       byte_kind weights) {
    const size_t rows = 1 + pick(random, 40), depth = SFE_INT8_STEP * (1 + pick(random, 48));
    const size_t columns = SFE_PANEL * (1 + pick(random, 11));
    const sfe_int8_weights right = {depth, columns, calloc(1, kernel->int8_size(depth, columns))};
    int8_t *left = malloc(rows * depth), *plain = malloc(2 * depth * columns);
    int32_t *out = malloc(rows * columns * sizeof *out);
    void *scratch = malloc(sfe_int8_scratch_size(rows, depth));
    require(left && right.values && plain && out && scratch);
    for (size_t i = 0; i < rows * depth; i++)
        left[i] = random_byte(random, values);
    for (size_t i = 0; i < 2 * depth * columns; i++) {
        plain[i] = random_byte(random, weights);
        kernel->set_int8(&right, i / 2 % depth, i % 2, i / 2 / depth, plain[i]);
    }
    kernel->multiply_int8(&(sfe_int8_gemm_args){rows, left, right, out, scratch});
    for (size_t i = 0; i < rows * columns; i++) {
        const int8_t *row = left + i / columns * depth, *column = plain + i % columns * 2 * depth;
        int32_t sum = 0;
        for (size_t k = 0; k < depth; k++)
            sum += abs(row[k]) * column[2 * k + (row[k] < 0)];
        assert_int_equal(out[i], sum);
    }
    free(left);
    free(right.values);
    free(plain);
    free(out);
    free(scratch);
}

TEST(integer_kernels_give_the_exact_sum) {
    sfe_random random = {.state = 9};
    for (unsigned round = 0; round < 2 * BYTE_KINDS * BYTE_KINDS; round++) {
        for (const sfe_kernel *const *kernel = sfe_kernels; *kernel; kernel++)
            if ((*kernel)->is_supported())
                check_int8(*kernel, &random, round % BYTE_KINDS, round / BYTE_KINDS % BYTE_KINDS);
    }
}

enum { SPARSE_ROWS = 5, MOST_ENTRIES = 11, RIGHT_ROWS = 9, STRIDE = 10 * SFE_PANEL };

static void check_sparse(const sfe_kernel *kernel, sfe_random *random) {
    const size_t columns = SFE_PANEL * (1 + pick(random, STRIDE / SFE_PANEL));
    float *right = random_floats(random, (size_t)RIGHT_ROWS * STRIDE);
    float *start = random_floats(random, (size_t)SPARSE_ROWS * STRIDE), out[SPARSE_ROWS][STRIDE];
    sfe_entry left[SPARSE_ROWS][MOST_ENTRIES];
    uint8_t counts[SPARSE_ROWS];
    for (size_t i = 0; i < SPARSE_ROWS; i++) {
        counts[i] = (uint8_t)pick(random, MOST_ENTRIES + 1);
        for (size_t e = 0; e < MOST_ENTRIES; e++)
            left[i][e] = (sfe_entry){.value = (float)sfe_random_normal(random),
                                     .offset = (uint32_t)(STRIDE * pick(random, RIGHT_ROWS))};
    }
    const sfe_sparse_args job = {.rows = SPARSE_ROWS,
                                 .columns = columns,
                                 .left = *left,
                                 .left_row = MOST_ENTRIES,
                                 .counts = counts,
                                 .right = right,
                                 .start = start,
                                 .start_row = STRIDE,
                                 .out = *out,
                                 .out_row = STRIDE};
    kernel->multiply_sparse(&job);
    for (size_t i = 0; i < SPARSE_ROWS; i++) {
        for (size_t j = 0; j < columns; j++) {
            double sum = start[i * STRIDE + j];
            for (size_t e = 0; e < counts[i]; e++)
                sum += (double)left[i][e].value * right[left[i][e].offset + j];
            assert_near(out[i][j], sum, 1e-4);
        }
    }
    kernel->sample_product(&job);
    for (size_t i = 0; i < SPARSE_ROWS; i++) {
        for (size_t e = 0; e < counts[i]; e++) {
            double sum = 0;
            for (size_t j = 0; j < columns; j++)
                sum += (double)start[i * STRIDE + j] * right[left[i][e].offset + j];
            assert_near(left[i][e].value, sum, 1e-4);
        }
    }
    free(right);
    free(start);
}

TEST(sparse_products_give_the_plain_sums) {
    sfe_random random = {.state = 11};
    for (const sfe_kernel *const *kernel = sfe_kernels; *kernel; kernel++)
        for (int round = 0; (*kernel)->is_supported() && round < 40; round++)
            check_sparse(*kernel, &random);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_kernels_give_the_exact_sum),
        cmocka_unit_test(sparse_products_give_the_plain_sums),
        cmocka_unit_test(kernels_give_the_plain_sum_and_the_same_bits_in_any_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
