#include "cli/console.h"
#include "cli/output/format.h"

#include <endian.h>
#include <math.h>
#include <string.h>

enum { HTK_USER_KIND = 9, HTK_MAX_WIDTH = 8191, HTK_TOOLS_MAX_WIDTH = 1250 };

static bool check(const summary *about, sfe_error *error) {
    if (about->width > HTK_MAX_WIDTH)
        return sfe_fail(error, SFE_E_LIMIT, "an HTK row holds at most %d values, not %zu",
                        HTK_MAX_WIDTH, about->width);
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (about->width > HTK_TOOLS_MAX_WIDTH && !atomic_flag_test_and_set(&has_warned))
        console_print("warning: HTK's own tools refuse a frame over 5000 bytes, and these have %zu",
                      about->width * sizeof(float));
    return check_row_count(about, error);
}

static bool append_header(const summary *about, sfe_buffer *bytes, sfe_error *error) {
    const uint32_t fields[] = {
        htobe32((uint32_t)about->count), htobe32((uint32_t)lround(about->row_seconds * 1e7)),
        htobe32((uint32_t)(about->width * sizeof(float)) << 16 | HTK_USER_KIND)};
    return sfe_buffer_append(bytes, fields, sizeof fields, error);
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
    .is_binary = true,
    .header_order = HEADER_REWRITTEN,
    .header = append_header,
    .check_rows = check,
    .append_row = append_big_endian,
};
