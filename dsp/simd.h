/* Eight floats at a time, in the compiler's portable vector type. Each lane rounds as plain C
 * would, so the instruction set changes no bit of a result. */
#pragma once

#include "common/sizes.h"

#include <stdint.h>
#include <string.h>

/* Compiles a function for AVX-512 and AVX2 as well, and lets the loader choose. ThreadSanitizer
 * cannot start a program that does so. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define SFE_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define SFE_VECTORISED
#endif

/* For the helpers of such a function, which must be compiled into each of its versions. */
#define SFE_INLINE static inline __attribute__((always_inline))

#define SFE_LANES ((size_t)8)

typedef float sfe_vec __attribute__((vector_size(32)));
typedef int32_t sfe_bits __attribute__((vector_size(32)));

SFE_INLINE sfe_vec sfe_load(const float *from) {
    sfe_vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

SFE_INLINE void sfe_store(float *to, sfe_vec v) {
    memcpy(to, &v, sizeof v);
}

SFE_INLINE float sfe_sum(sfe_vec v) {
    v += __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3);
    v += __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5);
    return v[0] + v[1];
}

#define SFE_DOTS_AT_ONCE ((size_t)4) /* A lone product waits on each of its sums. */

/* The products of up to that many pairs of rows, each summed in an order that depends only on the
 * count. `rows` should be a constant, so that the sums stay in registers. */
SFE_INLINE void sfe_dot_rows(const float *a, const float *b, size_t stride, size_t rows,
                             size_t count, float *dots) {
    const size_t whole = count - count % SFE_LANES;
    sfe_vec sums[SFE_DOTS_AT_ONCE] = {0};
    for (size_t i = 0; i < whole; i += SFE_LANES)
        for (size_t r = 0; r < rows; r++)
            sums[r] += sfe_load(a + r * stride + i) * sfe_load(b + r * stride + i);
    for (size_t r = 0; r < rows; r++) {
        float sum = sfe_sum(sums[r]);
        for (size_t i = whole; i < count; i++)
            sum += a[r * stride + i] * b[r * stride + i];
        dots[r] = sum;
    }
}

SFE_INLINE float sfe_dot_floats(const float *a, const float *b, size_t count) {
    float dot;
    sfe_dot_rows(a, b, 0, 1, count, &dot);
    return dot;
}

/* Summed in that order too. */
SFE_INLINE float sfe_sum_floats(const float *values, size_t count) {
    sfe_vec sums = {0};
    size_t i = 0;
    for (; i + SFE_LANES <= count; i += SFE_LANES)
        sums += sfe_load(values + i);
    float sum = sfe_sum(sums);
    for (; i < count; i++)
        sum += values[i];
    return sum;
}

/* Rounds half away from zero, to at most `limit` either way. A loop of it is vectorised. */
SFE_INLINE int32_t sfe_round_within(float x, float limit) {
    const float size = __builtin_fabsf(x) + 0.5f;
    return (int32_t)__builtin_copysignf(size < limit ? size : limit, x);
}

SFE_INLINE sfe_vec sfe_clamp_min(sfe_vec v, float min) {
    sfe_bits above = v > min;
    return (sfe_vec)((above & (sfe_bits)v) | (~above & (sfe_bits)((sfe_vec){0} + min)));
}

/* The natural logarithm of positive, normal numbers, to float precision. */
SFE_INLINE sfe_vec sfe_log(sfe_vec x) {
    /* x = m 2^e with m in [sqrt(1/2), sqrt(2)), where ln m = 2 atanh((m - 1) / (m + 1)). */
    const int32_t root_half = 0x3f3504f3, mantissa = 0x7fffff;
    sfe_bits shifted = (sfe_bits)x - root_half;
    sfe_vec e = __builtin_convertvector(shifted >> 23, sfe_vec);
    sfe_vec m = (sfe_vec)((shifted & mantissa) + root_half);
    sfe_vec s = (m - 1.0f) / (m + 1.0f), q = s * s;
    return e * 0.69314718f + s * (2.0f + q * (2.0f / 3 + q * (2.0f / 5 + q * (2.0f / 7))));
}

/* e^x for x <= 0, to float precision; below -60 it stays at e^-60. */
SFE_INLINE sfe_vec sfe_exp(sfe_vec x) {
    /* x = n ln 2 + r with |r| <= ln 2 / 2. ln 2 is split, so that the first product is exact. */
    x = sfe_clamp_min(x, -60);
    const sfe_bits n = __builtin_convertvector(x * 1.44269504f - 0.5f, sfe_bits);
    const sfe_vec whole = __builtin_convertvector(n, sfe_vec);
    const sfe_vec r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
    const sfe_vec tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    return (1.0f + r * (1.0f + r * (0.5f + r * tail))) * (sfe_vec)((n + 127) << 23);
}

SFE_INLINE sfe_vec sfe_abs(sfe_vec x) {
    return (sfe_vec)((sfe_bits)x & INT32_MAX);
}

/* `size`, which is not negative, with the sign of `x`. */
SFE_INLINE sfe_vec sfe_copysign(sfe_vec size, sfe_vec x) {
    return (sfe_vec)((sfe_bits)size | ((sfe_bits)x & INT32_MIN));
}

SFE_INLINE sfe_vec sfe_tanh(sfe_vec x) {
    const sfe_vec e = sfe_exp(-2.0f * sfe_abs(x));
    return sfe_copysign((1.0f - e) / (1.0f + e), x);
}

SFE_INLINE sfe_vec sfe_sigmoid(sfe_vec x) {
    return 0.5f + 0.5f * sfe_tanh(0.5f * x);
}

/* Applies one of these functions to `count` floats in place. */
SFE_INLINE void sfe_map(sfe_vec (*function)(sfe_vec), float *values, size_t count) {
    size_t i = 0;
    for (; i + SFE_LANES <= count; i += SFE_LANES)
        sfe_store(values + i, function(sfe_load(values + i)));
    for (; i < count; i++)
        values[i] = function((sfe_vec){0} + values[i])[0];
}
