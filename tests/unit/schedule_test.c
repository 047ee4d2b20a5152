#include "model/train/sequence/plan.h"
#include "tests/support/check.h"

static const sfe_schedule usual = {.layers = 4, .pretraining = 30, .steps = 2000, .rate = 1};

static void assert_trains(sfe_descent_step step, size_t first, size_t last, size_t number) {
    assert_int_equal(step.objective.first, first);
    assert_int_equal(step.objective.last, last);
    assert_int_equal(step.number, number);
}

TEST(the_depth_and_the_epochs_suit_the_speech) {
    static const struct {
        size_t minutes;
        bool is_pretext;
        size_t layers, epochs;
    } cases[] = {{3, false, 4, 60},   {15, false, 4, 60}, {25, false, 6, 40},
                 {400, false, 6, 10}, {400, true, 4, 10}, {1600, true, 6, 5}};
    const sfe_recipe recipe = {.frontend = sfe_frontend_defaults()};
    for (size_t i = 0; i < SFE_COUNT(cases); i++) {
        const sfe_outputs outputs = {.count = 120, .is_pretext = cases[i].is_pretext};
        const sfe_plan plan = sfe_plan_make(&recipe, &outputs, 6000 * cases[i].minutes, 1);
        assert_int_equal(plan.shape.layers, cases[i].layers);
        assert_int_equal(plan.epochs, cases[i].epochs);
    }
}

TEST(a_shallow_network_gets_more_epochs) {
    const sfe_recipe recipe = {.frontend = sfe_frontend_defaults(),
                               .features_given = true,
                               .layer_count = 4,
                               .features = {160, 160, 160, 256}};
    const sfe_plan plan =
        sfe_plan_make(&recipe, &(sfe_outputs){.count = 120}, (size_t)6000 * 100, 1);
    assert_int_equal(plan.epochs, 29);
}

TEST(the_phases_follow_each_other) {
    assert_trains(sfe_schedule_step(&usual, 0), 0, 0, 0);
    assert_trains(sfe_schedule_step(&usual, 119), 3, 3, 29);
    assert_trains(sfe_schedule_step(&usual, 120), 0, 4, 0);
    assert_trains(sfe_schedule_step(&usual, 1919), 0, 4, 1799);
    assert_trains(sfe_schedule_step(&usual, 1920), 4, 4, 0);
    assert_int_equal(sfe_schedule_total_steps(&usual), 2120);
}

TEST(the_head_decays_faster_than_the_layers_until_its_refit) {
    const sfe_descent_step joint = sfe_schedule_step(&usual, 1919);
    assert_true(joint.head_decay > joint.layer_decay && joint.layer_decay > 0);
    assert_true(sfe_schedule_step(&usual, 1920).head_decay == 0);
}

TEST(the_rate_rises_and_falls_in_the_refit_too) {
    const size_t low[] = {120, 1919, 1920, 2119}, full[] = {219, 830, 1939, 1990};
    for (size_t i = 0; i < SFE_COUNT(low); i++) {
        const double rate = sfe_schedule_step(&usual, low[i]).rate;
        assert_true(rate > 0 && rate < 0.06);
        assert_true(sfe_schedule_step(&usual, full[i]).rate == 1);
    }
}

TEST(a_short_run_has_no_refit_and_a_long_one_a_bounded_one) {
    sfe_schedule schedule = {.layers = 2, .origin = SFE_FROM_LAYERS, .steps = 199};
    assert_trains(sfe_schedule_step(&schedule, 299), 2, 2, 299);
    assert_trains(sfe_schedule_step(&schedule, 498), 0, 2, 198);
    schedule.steps = 100000;
    assert_trains(sfe_schedule_step(&schedule, 100299), 2, 2, 999);
}

TEST(a_whole_model_moves_slowly_once_its_new_outputs_have_learned_alone) {
    sfe_schedule schedule = {.layers = 2,
                             .origin = SFE_FROM_WHOLE,
                             .kept_outputs = 6,
                             .freedom = 0.25,
                             .steps = 2000,
                             .rate = 1};
    assert_trains(sfe_schedule_step(&schedule, 0), 0, 2, 0);
    assert_trains(sfe_schedule_step(&schedule, 1999), 0, 2, 1999);
    assert_true(sfe_schedule_step(&schedule, 500).rate == 0.25);
    schedule.new_outputs = 3;
    assert_int_equal(sfe_schedule_step(&schedule, 299).fixed_outputs, 6);
    assert_int_equal(sfe_schedule_step(&schedule, 300).fixed_outputs, 0);
}

TEST(the_targets_are_replaced_early_and_never_after_three_fifths) {
    const size_t start = sfe_schedule_start_steps(&usual);
    assert_int_equal(sfe_schedule_retargets(&usual, 0), 1);
    assert_int_equal(sfe_schedule_retargets(&usual, start + 299), 1);
    assert_int_equal(sfe_schedule_retargets(&usual, start + 300), 2);
    assert_int_equal(sfe_schedule_retargets(&usual, start + 1200), SFE_RETARGETS);
    assert_int_equal(sfe_schedule_retargets(&usual, start + 2000), SFE_RETARGETS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_depth_and_the_epochs_suit_the_speech),
        cmocka_unit_test(a_shallow_network_gets_more_epochs),
        cmocka_unit_test(the_phases_follow_each_other),
        cmocka_unit_test(the_head_decays_faster_than_the_layers_until_its_refit),
        cmocka_unit_test(the_rate_rises_and_falls_in_the_refit_too),
        cmocka_unit_test(a_short_run_has_no_refit_and_a_long_one_a_bounded_one),
        cmocka_unit_test(a_whole_model_moves_slowly_once_its_new_outputs_have_learned_alone),
        cmocka_unit_test(the_targets_are_replaced_early_and_never_after_three_fifths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
