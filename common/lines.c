#include "common/lines.h"

#include "common/files.h"

#include <string.h>
#include <utf8proc.h>

static const char blanks[] = " \t\f\v";

static int32_t utf16_unit(const uint8_t *bytes, bool is_big_endian) {
    return is_big_endian ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0];
}

/* Replaces the text with its UTF-8. */
static bool convert_utf16(sfe_lines *lines, bool is_big_endian, sfe_error *error) {
    const uint8_t *from = sfe_buffer_data(&lines->text),
                  *end = from + sfe_buffer_size(&lines->text);
    sfe_buffer converted = {0};
    uint8_t *to = sfe_buffer_room(&converted, 2 * sfe_buffer_size(&lines->text), error);
    if (!to)
        return false;
    for (; end - from >= 2; from += 2) {
        int32_t code = utf16_unit(from, is_big_endian);
        const int32_t next = end - from >= 4 ? utf16_unit(from + 2, is_big_endian) : 0;
        const bool is_surrogate_pair = (code & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00;
        if (is_surrogate_pair) {
            code = 0x10000 + ((code - 0xD800) << 10) + (next - 0xDC00);
            from += 2;
        }
        if (!utf8proc_codepoint_valid(code))
            break;
        to += utf8proc_encode_char(code, to);
    }
    const bool is_whole = from == end;
    *to = '\0';
    sfe_buffer_keep(&converted, (size_t)(to - converted.bytes));
    sfe_buffer_free(&lines->text);
    lines->text = converted;
    lines->rest = sfe_buffer_data(&lines->text);
    return is_whole || sfe_fail(error, SFE_E_DATA, "%s: not UTF-8 or UTF-16 text", lines->path);
}

bool sfe_lines_open(sfe_lines *lines, const char *path, size_t max_bytes, sfe_error *error) {
    lines->path = path;
    const char *file = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    if (!sfe_file_read(file, max_bytes, &lines->text, error))
        return false;
    lines->rest = sfe_buffer_data(&lines->text);
    /* Praat and Windows save UTF-16 with a byte order mark, whose bytes never occur in UTF-8. */
    const bool is_big_endian = strncmp(lines->rest, "\xFE\xFF", 2) == 0;
    const bool is_utf16 = is_big_endian || strncmp(lines->rest, "\xFF\xFE", 2) == 0;
    if (is_utf16 && !convert_utf16(lines, is_big_endian, error))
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
        lines->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : strnlen(end, 1));
        lines->number++;
        *end = '\0';
        lines->indented = start;
        *line = sfe_text_trim(start);
        if ((*line)[strspn(*line, ",; \t")]) /* A spreadsheet's empty row is separators alone. */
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
