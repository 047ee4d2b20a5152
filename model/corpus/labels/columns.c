/* Label files with a segment on each line.
 *
 *     .PHN          START END LABEL    in samples
 *     HTK           START END LABEL    in 100 ns; or in seconds, if any time has a decimal point
 *     Festival      END COLOUR LABEL   in seconds, after a header that ends with a line of "#" */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *texts[2];
    double numbers[2];
    bool is_number[2];
    char *name;
    size_t line;
} fields;

static fields split(char *line, size_t number) {
    /* A comma separates the columns, unless it is a decimal comma: the only one before a space. */
    const size_t first = strcspn(line, " \t");
    const char *semicolon = memchr(line, ';', first), *comma = memchr(line, ',', first);
    const bool comma_parts =
        comma && (!line[first] || comma + 1 == line + first || comma != memrchr(line, ',', first));
    const int otherwise = comma_parts ? ',' : ' ', separator = semicolon ? ';' : otherwise;
    char *at = line;
    for (int cuts = 0; cuts < 2; cuts++) {
        at = strchrnul(at, separator);
        if (*at)
            *at++ = ' ';
    }
    fields f = {.line = number};
    for (size_t i = 0; i < 2; i++) {
        f.texts[i] = sfe_text_unquote(sfe_next_field(&line), "\"");
        f.is_number[i] = sfe_parse_number(f.texts[i], &f.numbers[i]);
    }
    f.name = sfe_text_unquote(sfe_next_field(&line), "\"");
    return f;
}

typedef struct {
    sfe_buffer rows; /* of fields */
    bool has_hash_line;
    bool has_decimals[2]; /* in each column */
} parsed;

static bool read_rows(sfe_lines *file, parsed *p, sfe_error *error) {
    for (char *line; sfe_lines_next(file, &line);) {
        if (strcmp(line, "#") == 0) { /* what came before was Festival's header */
            p->has_hash_line |= sfe_buffer_size(&p->rows) == 0;
            continue;
        }
        const bool looks_numeric = isdigit((unsigned char)line[0]);
        const fields f = split(line, file->number);
        const bool is_header = sfe_buffer_size(&p->rows) == 0 && !looks_numeric &&
                               !f.is_number[0] && !(f.is_number[1] && *f.name);
        if (is_header || line[0] == '#')
            continue;
        if (!f.is_number[0] || !f.is_number[1])
            return sfe_fail_line(file, error, "expected two numbers and a label, but found '%.40s'",
                                 f.texts[f.is_number[0]]);
        for (size_t i = 0; i < 2; i++)
            p->has_decimals[i] |= strchr(f.texts[i], '.') != NULL;
        if (!sfe_buffer_append(&p->rows, &f, sizeof f, error))
            return false;
    }
    return true;
}

static bool add_rows(sfe_labels *labels, const parsed *p, double sample_rate, sfe_error *error) {
    const fields *rows = sfe_buffer_data(&p->rows);
    const size_t count = sfe_buffer_size(&p->rows) / sizeof *rows;
    const double htk_units = p->has_decimals[0] || p->has_decimals[1] ? 1 : 1e7;
    const double per_second = sample_rate > 0 ? sample_rate : htk_units;
    const bool is_festival = p->has_hash_line && p->has_decimals[0] && !p->has_decimals[1];
    if (count > 1 && rows[0].numbers[0] == 0 && rows[1].numbers[0] == 1 &&
        isdigit((unsigned char)*rows[1].name))
        return sfe_fail(error, SFE_E_DATA,
                        "%s: its first column numbers the rows; save it without that",
                        labels->path);
    for (size_t i = 0; i < count; i++) {
        const double *numbers = rows[i].numbers;
        labels->file.number = rows[i].line;
        for (char *c = rows[i].name; sample_rate > 0 && *c; c++) /* TIMIT comes in either case */
            *c = (char)tolower((unsigned char)*c);
        sfe_segment segment = {.start = numbers[0] / per_second, .end = numbers[1] / per_second};
        if (is_festival)
            segment = (sfe_segment){.start = i ? rows[i - 1].numbers[0] : 0, .end = numbers[0]};
        if (!sfe_labels_add(labels, segment.start, segment.end, rows[i].name, error))
            return false;
    }
    if (count > 0 && labels->segments[count - 1].end < 0.005 * (double)count)
        return sfe_fail_line(
            &labels->file, error,
            "%zu segments end by %g s, so the unit must be wrong: whole numbers are "
            "samples in a .PHN, and 100 ns in any other file",
            count, labels->segments[count - 1].end);
    return true;
}

bool sfe_parse_columns(sfe_labels *labels, double sample_rate, sfe_error *error) {
    parsed p = {0};
    bool ok = false;
    if (!read_rows(&labels->file, &p, error))
        goto done;
    ok = add_rows(labels, &p, sample_rate, error);
done:
    sfe_buffer_free(&p.rows);
    return ok;
}
