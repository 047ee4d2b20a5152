/* cmocka, and what the unit tests share. */
#pragma once

#include "common/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Unlike cmocka's own assertions, this one shows the analyser that a failure does not return. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("%s", #condition);                                                            \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define assert_near(value, wanted, tolerance)                                                      \
    do {                                                                                           \
        if (!(fabs((double)(value) - (double)(wanted)) <= (tolerance)))                            \
            fail_msg("%s is %.9g, not %.9g", #value, (double)(value), (double)(wanted));           \
    } while (0)

/* From 0 to count - 1. */
static inline size_t pick(sfe_random *random, size_t count) {
    require(count > 0);
    return sfe_random_bits(random) % count;
}

/* Exactly `count` floats, so that the sanitiser sees any overrun. The caller frees them. */
static inline float *random_floats(sfe_random *random, size_t count) {
    float *values = malloc(count * sizeof *values);
    require(values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)sfe_random_normal(random);
    return values;
}
