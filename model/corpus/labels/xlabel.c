/* The xlabel files of Festival and Buckeye: a header that ends with a line of "#", and then
 * END COLOUR LABEL, in seconds. */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"

#include <ctype.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

/* A "#" may also be a bare comment over other columns. But a colour is a whole number, and some
 * time is not. */
bool sfe_is_xlabel(const char *text) {
    bool is_past_header = false, has_decimals = false;
    for (text += strspn(text, blanks); *text;
         text += strcspn(text, "\r\n"), text += strspn(text, blanks)) {
        const size_t length = strcspn(text, blanks);
        const char *second = text + length + strspn(text + length, " \t");
        is_past_header |= *text == '#' && length == 1 && strchr("\r\n", *second);
        if (!isdigit((unsigned char)*text))
            continue;
        second += *second == '-';
        if (!is_past_header || !isdigit((unsigned char)*second) ||
            !strchr(blanks, second[strspn(second, "0123456789")]))
            return false;
        has_decimals |= strcspn(text, ".,") < length;
    }
    return has_decimals;
}

bool sfe_parse_xlabel(sfe_label_file *file, sfe_error *error) {
    const char *separators = blanks;
    char *line;
    while (sfe_lines_next(&file->lines, &line) && strcmp(line, "#") != 0)
        if (strcmp(sfe_next_field(&line), "separator") == 0 && *line)
            separators = line;
    for (sfe_label_row row = {0}; sfe_lines_next(&file->lines, &line);
         row.time.start = row.time.end) {
        if (*line == '#')
            continue;
        const char *end = sfe_next_field(&line);
        if (!sfe_parse_decimal(end, &row.time.end))
            return sfe_fail_line(&file->lines, error,
                                 "expected END COLOUR LABEL, but found '%.40s'", end);
        sfe_next_field(&line);
        line[strcspn(line, separators)] = '\0';
        row.name = sfe_text_trim(line);
        if (!sfe_label_row_add(file, row, error))
            return false;
    }
    return true;
}
