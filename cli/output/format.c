#include "cli/output/format.h"

#include <stdio.h>
#include <string.h>

enum { MAX_NUMBER_BYTES = 16 };

bool append_text_row(const float *row, size_t width, const char *before, char separator,
                     const char *after, sfe_buffer *bytes, sfe_error *error) {
    const size_t room = width * MAX_NUMBER_BYTES + strlen(before) + strlen(after) + 1;
    char *const line = sfe_buffer_room(bytes, room, error);
    if (!line)
        return false;
    char *end = stpcpy(line, before);
    for (size_t k = 0; k < width; k++) {
        if (k > 0)
            *end++ = separator;
        /* Nine digits give every float back exactly. */
        end += snprintf(end, MAX_NUMBER_BYTES, "%.9g", row[k]);
    }
    end = stpcpy(end, after);
    sfe_buffer_keep(bytes, (size_t)(end - line));
    return true;
}

bool check_row_count(const summary *about, sfe_error *error) {
    if (about->count > INT32_MAX)
        return sfe_fail(error, SFE_E_LIMIT, "the format holds at most %d rows", INT32_MAX);
    return true;
}
