#include "common/parallel.h"
#include "tests/support/check.h"

#include <unistd.h>

enum { STEPS = 200 };

typedef struct {
    size_t fails_from;
    size_t held[4], collected[STEPS], count;
} record;

static bool work(void *user, size_t worker, size_t index, sfe_error *error) {
    record *r = user;
    usleep((unsigned)(index * 7919 % 300)); /* so that later steps often finish first */
    r->held[worker] = index;
    return index < r->fails_from || sfe_fail(error, SFE_E_DATA, "step %zu", index);
}

static bool collect(void *user, size_t worker, size_t index, sfe_error *error) {
    (void)index, (void)error;
    record *r = user;
    r->collected[r->count++] = r->held[worker];
    return true;
}

TEST(results_come_in_order) {
    record r = {.fails_from = STEPS};
    sfe_error error;
    assert_true(sfe_parallel(4, STEPS, work, collect, &r, &error));
    assert_int_equal(r.count, STEPS);
    for (size_t i = 0; i < STEPS; i++)
        assert_int_equal(r.collected[i], i);
}

TEST(the_first_failure_is_reported_and_nothing_after_it_is_collected) {
    record r = {.fails_from = 50};
    sfe_error error;
    assert_false(sfe_parallel(4, STEPS, work, collect, &r, &error));
    assert_string_equal(error.text, "step 50");
    assert_int_equal(r.count, 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_come_in_order),
        cmocka_unit_test(the_first_failure_is_reported_and_nothing_after_it_is_collected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
