/* .npy, and raw output, which is the same with no header. Each has single or half precision. */
#include "cli/output/format.h"

#include "model/corpus/npy.h"

#include <math.h>
#include <string.h>

/* Rounds to the nearest, and to even. What is too large becomes infinite. */
static uint16_t half_of(float value) {
    enum { SIGN = 0x8000, INFINITE = 0x7C00, DROPPED_BITS = 13, BIAS_DIFFERENCE = 112 << 23 };
    const uint16_t sign = signbit(value) ? SIGN : 0;
    const float magnitude = fabsf(value);
    if (magnitude < 0x1p-14f) /* A subnormal half counts steps of 2^-24. */
        return sign | (uint16_t)lrintf(magnitude * 0x1p24f);
    uint32_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    const uint32_t is_odd = bits >> DROPPED_BITS & 1, just_under_half = 0xFFF;
    const uint32_t rounded = (bits - BIAS_DIFFERENCE + just_under_half + is_odd) >> DROPPED_BITS;
    return sign | (uint16_t)sfe_min(rounded, INFINITE);
}

static bool append_halves(const float *row, size_t width, sfe_buffer *bytes, sfe_error *error) {
    uint16_t *halves = sfe_buffer_room(bytes, width * sizeof *halves, error);
    if (!halves)
        return false;
    for (size_t k = 0; k < width; k++)
        halves[k] = half_of(row[k]);
    sfe_buffer_keep(bytes, width * sizeof *halves);
    return true;
}

static bool append_header(const summary *about, sfe_buffer *bytes, sfe_error *error) {
    return sfe_npy_append_header(bytes, "<f4", about->count, about->width, error);
}

static bool append_half_header(const summary *about, sfe_buffer *bytes, sfe_error *error) {
    return sfe_npy_append_header(bytes, "<f2", about->count, about->width, error);
}

const file_format format_npy = {.extensions = {".npy"},
                                .is_binary = true,
                                .header_order = HEADER_REWRITTEN,
                                .header = append_header};
const file_format format_raw = {.extensions = {".f32", ".raw", ".bin"}, .is_binary = true};
const file_format format_npy_float16 = {.extensions = {".npy"},
                                        .is_binary = true,
                                        .header_order = HEADER_REWRITTEN,
                                        .header = append_half_header,
                                        .append_row = append_halves};
const file_format format_raw_float16 = {
    .extensions = {".f16"}, .is_binary = true, .append_row = append_halves};
