/* .npy and raw output in IEEE half precision. */
#include "cli/output/format.h"

#include "dsp/simd.h"
#include "model/corpus/npy.h"

#include <math.h>

/* Rounds to the nearest, and to even. What is too large becomes infinite. */
static uint16_t half_of(float value) {
    const float size = fabsf(value), in_subnormal_steps = size + 0.5f;
    uint32_t bits, small;
    memcpy(&bits, &size, sizeof bits);
    memcpy(&small, &in_subnormal_steps, sizeof small);
    const uint32_t normal = (bits - (112U << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;
    const uint32_t magnitude = size < 0x1p-14f ? small - (126U << 23) : normal;
    return (uint16_t)((signbit(value) ? 0x8000 : 0) | (magnitude < 0x7C00 ? magnitude : 0x7C00));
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

static size_t write_header(const matrix_shape *shape, char *header) {
    sfe_npy_header("<f2", shape->rows, shape->width, header);
    return SFE_NPY_HEADER_BYTES;
}

const file_format format_npy_float16 = {.extensions = {".npy"},
                                        .counts_rows = true,
                                        .header = write_header,
                                        .append_row = append_halves};
const file_format format_raw_float16 = {.extensions = {".f16"}, .append_row = append_halves};
