/* Arithmetic on counts and sizes. */
#pragma once

#include <stddef.h>

#define SFE_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t sfe_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t sfe_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t sfe_divide_up(size_t value, size_t unit) {
    return (value + unit - 1) / unit;
}

static inline size_t sfe_round_up(size_t value, size_t unit) {
    return sfe_divide_up(value, unit) * unit;
}
