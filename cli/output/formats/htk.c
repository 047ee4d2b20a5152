#include "cli/console.h"
#include "cli/output/format.h"

#include <endian.h>
#include <math.h>
#include <string.h>

enum { HTK_USER_KIND = 9, HTK_MAX_WIDTH = 8191, HTK_TOOLS_MAX_WIDTH = 1250 };

static bool check(const matrix_shape *shape, sfe_error *error) {
    if (shape->width > HTK_MAX_WIDTH)
        return sfe_fail(error, SFE_E_LIMIT, "an HTK row holds at most %d values, not %zu",
                        HTK_MAX_WIDTH, shape->width);
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (shape->width > HTK_TOOLS_MAX_WIDTH && !atomic_flag_test_and_set(&has_warned))
        console_print("warning: HTK's own tools refuse a frame over 5000 bytes, and these have %zu",
                      shape->width * sizeof(float));
    return check_row_count(shape, error);
}

static size_t write_header(const matrix_shape *shape, char *header) {
    const uint32_t fields[] = {
        htobe32((uint32_t)shape->rows), htobe32((uint32_t)lround(shape->row_seconds * 1e7)),
        htobe32((uint32_t)(shape->width * sizeof(float)) << 16 | HTK_USER_KIND)};
    memcpy(header, fields, sizeof fields);
    return sizeof fields;
}

static bool append_big_endian(const float *values, size_t count, sfe_buffer *bytes,
                              sfe_error *error) {
    uint32_t *words = sfe_buffer_room(bytes, count * sizeof *words, error);
    if (!words)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, &values[i], sizeof word);
        words[i] = htobe32(word);
    }
    sfe_buffer_keep(bytes, count * sizeof *words);
    return true;
}

const file_format format_htk = {
    .extensions = {".htk"},
    .counts_rows = true,
    .check = check,
    .header = write_header,
    .append_row = append_big_endian,
};
