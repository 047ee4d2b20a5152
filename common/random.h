/* Seeded random numbers (SplitMix64), the same on every machine. One thread at a time. */
#pragma once

#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t state; /* starts as the seed */
} sfe_random;

static inline uint64_t sfe_random_bits(sfe_random *random) {
    uint64_t z = random->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* The generator for one of many independent draws from a seed. */
static inline sfe_random sfe_random_for(uint64_t seed, uint64_t index) {
    sfe_random mixer = {.state = seed};
    mixer.state = sfe_random_bits(&mixer) ^ index;
    return (sfe_random){.state = sfe_random_bits(&mixer)};
}

/* Strictly between 0 and 1. */
static inline double sfe_random_uniform(sfe_random *random) {
    return ((double)(sfe_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

static inline double sfe_random_between(sfe_random *random, double low, double high) {
    return low + (high - low) * sfe_random_uniform(random);
}

static inline double sfe_random_normal(sfe_random *random) {
    const double radius = sqrt(-2 * log(sfe_random_uniform(random)));
    return radius * cos(2 * M_PI * sfe_random_uniform(random));
}
