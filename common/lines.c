#include "common/lines.h"

#include "common/files.h"

#include <iconv.h>
#include <string.h>

static const char blanks[] = " \t\f\v";

/* Replaces the text with its UTF-8. */
static bool convert_utf16(sfe_lines *lines, sfe_error *error) {
    sfe_buffer converted = {0};
    size_t size = sfe_buffer_size(&lines->text), room = 2 * size;
    char *from = sfe_buffer_data(&lines->text);
    char *to = sfe_buffer_room(&converted, room + 1, error);
    if (!to)
        return false;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    const size_t outcome = iconv(converter, &from, &size, &to, &room);
    iconv_close(converter);
    *to = '\0';
    sfe_buffer_keep(&converted, (size_t)(to - (char *)converted.bytes));
    sfe_buffer_free(&lines->text);
    lines->text = converted;
    lines->rest = sfe_buffer_data(&lines->text);
    if (outcome == (size_t)-1)
        return sfe_fail(error, SFE_E_DATA, "%s: not UTF-8 or UTF-16 text", lines->path);
    return true;
}

bool sfe_lines_open(sfe_lines *lines, const char *path, size_t max_bytes, sfe_error *error) {
    lines->path = path;
    if (!sfe_file_read(strcmp(path, "-") == 0 ? "/dev/stdin" : path, max_bytes, &lines->text,
                       error))
        return false;
    lines->rest = sfe_buffer_data(&lines->text);
    /* Praat and Windows save UTF-16 with a byte order mark, whose bytes never occur in UTF-8. */
    if (*lines->text.bytes >= 0xFE && !convert_utf16(lines, error))
        return false;
    if (strlen(lines->rest) != sfe_buffer_size(&lines->text))
        return sfe_fail(error, SFE_E_DATA, "%s: not UTF-8 text: it holds zero bytes", path);
    if (strncmp(lines->rest, "\xEF\xBB\xBF", 3) == 0)
        lines->rest += 3;
    return true;
}

void sfe_lines_close(sfe_lines *lines) {
    sfe_buffer_free(&lines->text);
}

bool sfe_lines_next(sfe_lines *lines, char **line) {
    while (*lines->rest) {
        char *start = lines->rest, *end = start + strcspn(start, "\r\n");
        lines->rest = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
        lines->number++;
        *end = '\0';
        lines->indented = start;
        *line = sfe_text_trim(start);
        if ((*line)[strspn(*line, ",; \t")]) /* a spreadsheet's empty row is separators alone */
            return true;
    }
    return false;
}

char *sfe_next_field(char **line) {
    char *field = *line, *end = field + strcspn(field, blanks);
    *line = end + strspn(end, blanks);
    *end = '\0';
    return field;
}
