/* HTK's labels, START END NAME [SCORE] [NAME [SCORE]]..., and its master label files. */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* HVite -f names each state, as s2 or a[2], and its model after the first. */
static bool is_state(const char *name, bool *is_first) {
    const char *bracket = strrchr(name, '['),
               *digits = bracket ? bracket + 1 : name + (*name == 's');
    const size_t length = strspn(digits, "0123456789");
    const bool is_one =
        digits > name && length > 0 && strcmp(digits + length, bracket ? "]" : "") == 0;
    *is_first = is_one && length == 1 && *digits == '2';
    return is_one;
}

/* Cuts a row's text down to its name, and gives the name at the next level, which may be empty. */
static char *cut_levels(sfe_label_row *row, bool may_hold_spaces) {
    char *rest = (char *)row->name, *space = strchrnul(rest, ' '), *after_score = space;
    if (*space)
        strtod(space, &after_score);
    if (!*rest || (may_hold_spaces && *space && after_score == space))
        return strchr(rest, '\0');
    row->name = sfe_text_unquote(sfe_next_field(&rest), "\"");
    char *above = sfe_next_field(&rest);
    return sfe_parse_number(above, &(double){0}) ? sfe_next_field(&rest) : above;
}

static bool has_both_contexts(const char *name) {
    return fnmatch("?*-?*+?*", name, 0) == 0;
}

/* Of a-b+c, or of HTS's x^a-b+c=y/..., the phone is b. */
static const char *without_context(char *name) {
    name[strcspn(name, "+")] = '\0';
    const char *dash = strchr(strncmp(name, "ax-h", 4) == 0 ? name + 4 : name, '-'); /* TIMIT's */
    return dash ? dash + 1 : name;
}

void sfe_htk_name_rows(sfe_label_file *file, size_t first, bool may_hold_spaces) {
    sfe_label_row *rows = sfe_label_rows(file);
    size_t kept = first;
    bool are_states = false, has_contexts = false;
    for (size_t i = first; i < sfe_label_row_count(file); i++) {
        sfe_label_row row = rows[i];
        char *above = cut_levels(&row, may_hold_spaces), *bracket = strrchr(row.name, '[');
        bool is_first_state;
        const bool is_a_state = is_state(row.name, &is_first_state);
        if (i == first)
            are_states = is_first_state && (*above || bracket);
        if (are_states && is_a_state && !is_first_state && !*above && !row.fault) {
            rows[kept - 1].time.end = row.time.end;
            continue;
        }
        if (are_states && bracket)
            *bracket = '\0';
        else if (are_states && *above)
            row.name = above;
        has_contexts |= has_both_contexts(row.name);
        rows[kept++] = row;
    }
    file->rows.tail = kept * sizeof *rows;
    for (size_t i = first; has_contexts && i < kept; i++)
        if (*rows[i].name)
            rows[i].name = without_context((char *)rows[i].name);
}

/* A pattern without its wildcards and extension. */
static const char *key_of(char *pattern) {
    char *key = sfe_text_unquote(pattern, "\"'"), *dot = strrchr(basename(key), '.');
    if (dot)
        *dot = '\0';
    char *wildcard = strrchr(key, '*');
    if (wildcard)
        return wildcard + 1 + (wildcard[1] == '/');
    return strncmp(key, "./", 2) == 0 ? key + 2 : key;
}

/* HTK writes each byte past ASCII as a backslash and three octal digits. */
static char *unescaped(char *text) {
    char *to = text;
    for (const char *from = text; *from;) {
        const bool is_octal = *from == '\\' && (from[1] == '2' || from[1] == '3') &&
                              strspn(from + 2, "01234567") >= 2;
        *to++ = (char)(is_octal ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0')
                                : *from);
        from += is_octal ? 4 : 1;
    }
    *to = '\0';
    return text;
}

static bool add_line(sfe_label_file *file, const char *key, char *line, sfe_error *error) {
    sfe_label_row row = {.key = key};
    double start, end;
    if (sfe_parse_number(sfe_next_field(&line), &start) &&
        sfe_parse_number(sfe_next_field(&line), &end))
        row.time = (sfe_segment){.start = start / SFE_HTK_UNITS, .end = end / SFE_HTK_UNITS};
    else
        row.fault = "expected START END LABEL; labels without times must be aligned first";
    if (!row.fault && row.time.end > row.time.start && row.time.end < 1e-3)
        row.fault = "the times of a master label file are in units of 100 ns";
    row.name = unescaped(line);
    return sfe_label_row_add(file, row, error);
}

/* Up to the line of a full stop. Of several transcriptions, the first counts. */
static bool read_entry(sfe_label_file *file, const char *key, sfe_error *error) {
    const size_t first = sfe_label_row_count(file);
    bool is_alternative = false;
    for (char *line; sfe_lines_next(&file->lines, &line) && strcmp(line, ".") != 0;) {
        if (*line == '"')
            return sfe_fail_line(&file->lines, error,
                                 "the entry before this one does not end with a full stop");
        is_alternative |= strcmp(line, "///") == 0;
        if (!is_alternative && !add_line(file, key, line, error))
            return false;
    }
    sfe_htk_name_rows(file, first, false);
    return true;
}

bool sfe_parse_mlf(sfe_label_file *file, sfe_error *error) {
    file->has_keys = true;
    for (char *line; sfe_lines_next(&file->lines, &line);) {
        if (*line == '#')
            continue;
        if (strstr(line, "->") || strstr(line, "=>"))
            return sfe_fail_line(
                &file->lines, error,
                "a pattern that points to a folder is not read; give that folder as --labels");
        if (!read_entry(file, key_of(line), error))
            return false;
    }
    return true;
}
