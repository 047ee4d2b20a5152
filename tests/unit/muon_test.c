/* Muon's step against the iteration as it is published, in double precision. */
#include "model/train/matrix.h"
#include "model/train/sequence/muon.h"
#include "tests/support/check.h"

static sfe_matrix orthogonalise(sfe_arena *arena, sfe_matrix x) {
    const size_t size = sfe_matrix_size(x);
    sfe_scale(x.values, 1 / sqrt(sfe_dot(x.values, x.values, size)), size);
    for (int i = 0; i < 4; i++) {
        const sfe_matrix gram = sfe_matmul_nt(arena, x, x), once = sfe_matmul(arena, gram, x);
        const sfe_matrix twice = sfe_matmul(arena, gram, once);
        require(twice.values);
        sfe_scale(x.values, 3.4445, size);
        sfe_add_scaled(x.values, -4.775, once.values, size);
        sfe_add_scaled(x.values, 2.0315, twice.values, size);
    }
    return x;
}

/* As in a real gradient, one direction is far stronger than the rest. */
static void check(size_t rows, size_t columns, double scale) {
    const sfe_muon_shape shape = {rows, columns, sfe_stride_for(columns)};
    sfe_random random = {.state = rows};
    sfe_arena arena = {0};
    sfe_matrix x = sfe_matrix_zeros(&arena, rows, columns);
    float *direction = sfe_arena_allocate(&arena, rows * shape.stride, sizeof(float));
    float *weights = sfe_arena_allocate(&arena, rows * shape.stride, sizeof(float));
    float *scratch = sfe_arena_allocate(&arena, sfe_muon_scratch_size(shape), sizeof(float));
    require(scratch);
    for (size_t i = 0; i < sfe_matrix_size(x); i++)
        x.values[i] = direction[i / columns * shape.stride + i % columns] =
            (float)(scale * (5 + sfe_random_normal(&random)));
    const sfe_kernel *kernel = sfe_kernel_choose(&(sfe_error){0});
    sfe_muon_add(kernel, shape, direction, 3, weights, scratch);
    sfe_muon_add(kernel, shape, direction, -1, weights, scratch);
    if (scale > 0)
        x = orthogonalise(&arena, x);
    for (size_t i = 0; i < sfe_matrix_size(x); i++)
        assert_near(weights[i / columns * shape.stride + i % columns], 2 * x.values[i], 2e-3);
    sfe_arena_free(&arena);
}

TEST(tall_wide_and_tiny_matrices_at_any_scale) {
    check(200, 101, 1);
    check(12, 50, 1e4);
    check(2, 1, 1e-4);
}

TEST(no_gradient_gives_no_step) {
    check(8, 5, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tall_wide_and_tiny_matrices_at_any_scale),
        cmocka_unit_test(no_gradient_gives_no_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
