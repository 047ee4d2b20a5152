#include "dsp/simd.h"
#include "tests/support/check.h"

TEST(the_logarithm_is_libms_over_the_range_of_energies) {
    sfe_random random = {.state = 1};
    for (int round = 0; round < 100000; round++) {
        const float x = (float)exp(-16 + 60 * sfe_random_uniform(&random));
        assert_near(sfe_log((sfe_vec){0} + x)[round % 8], log((double)x), 5e-6);
    }
}

TEST(tanh_and_the_sigmoid_are_libms) {
    sfe_random random = {.state = 2};
    for (int round = 0; round < 100000; round++) {
        const float x = (float)(sfe_random_normal(&random) * (round % 2 ? 2 : 100));
        assert_near(sfe_tanh((sfe_vec){0} + x)[round % 8], tanh((double)x), 3e-7);
        assert_near(sfe_sigmoid((sfe_vec){0} + x)[round % 8], 1 / (1 + exp(-(double)x)), 3e-7);
    }
}

TEST(the_floor_lifts_only_what_is_below_it) {
    const sfe_vec lifted = sfe_clamp_min((sfe_vec){-1, 0, 0.5f, 2, 3, 1, 0.25f, 9}, 1);
    assert_memory_equal(&lifted, ((float[]){1, 1, 1, 2, 3, 1, 1, 9}), sizeof lifted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_logarithm_is_libms_over_the_range_of_energies),
        cmocka_unit_test(tanh_and_the_sigmoid_are_libms),
        cmocka_unit_test(the_floor_lifts_only_what_is_below_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
