#include "cli/output/format.h"

#include <csv.h>
#include <stdio.h>
#include <stdlib.h>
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

bool append_quoted(sfe_buffer *bytes, const char *text, const char *after, sfe_error *error) {
    const size_t most = 2 * strlen(text) + 2;
    char *room = sfe_buffer_room(bytes, most, error);
    if (!room)
        return false;
    sfe_buffer_keep(bytes, csv_write(room, most, text, strlen(text)));
    return sfe_buffer_print(bytes, error, "%s", after);
}

bool append_csv_cell(sfe_buffer *bytes, const char *text, const char *after, sfe_error *error) {
    /* '@ gets a second apostrophe, so that it stays distinct from @. */
    const bool is_formula = strspn(text + strspn(text, "' \t\r\n"), "=+-@") > 0;
    if (!is_formula && !strpbrk(text, ",;\"\t\r\n"))
        return sfe_buffer_print(bytes, error, "%s%s", text, after);
    char *cell = sfe_allocated(sfe_text_format("%s%s", is_formula ? "'" : "", text), error);
    const bool ok = cell && append_quoted(bytes, cell, after, error);
    free(cell);
    return ok;
}
