#include "cli/output/csv_cell.h"

#include <csv.h>
#include <string.h>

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
