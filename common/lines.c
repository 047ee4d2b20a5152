#include "common/lines.h"

#include "common/files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 1 << 30 };

static const char blanks[] = " \t\f\v";

bool sfe_lines_open(sfe_lines *lines, const char *path, sfe_error *error) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    lines->path = path;
    if (!sfe_file_read(strcmp(path, "-") == 0 ? "/dev/stdin" : path, MAX_TEXT_BYTES, &lines->text,
                       error))
        return false;
    lines->rest = sfe_buffer_data(&lines->text);
    if (strlen(lines->rest) != sfe_buffer_size(&lines->text))
        return sfe_fail(error, SFE_E_DATA, "%s: not UTF-8 text; if it is UTF-16, save it as UTF-8",
                        path);
    if (strncmp(lines->rest, byte_order_mark, 3) == 0)
        lines->rest += 3;
    return true;
}

void sfe_lines_close(sfe_lines *lines) {
    sfe_buffer_free(&lines->text);
}

char *sfe_lines_next(sfe_lines *lines) {
    while (*lines->rest) {
        char *line = lines->rest + strspn(lines->rest, blanks), *end = line + strcspn(line, "\r\n");
        lines->rest = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
        lines->number++;
        while (end > line && strchr(blanks, end[-1]))
            end--;
        *end = '\0';
        if (line[strspn(line, ",;")]) /* a spreadsheet's empty row is separators alone */
            return line;
    }
    return NULL;
}

char *sfe_next_field(char **line) {
    char *field = *line, *end = field + strcspn(field, blanks);
    *line = end + strspn(end, blanks);
    *end = '\0';
    return field;
}

bool sfe_field_number(const char *field, double *value) {
    char *end;
    *value = strtod(field, &end);
    return end != field && !*end && isfinite(*value);
}
