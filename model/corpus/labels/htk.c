/* HTK's labels, START END NAME [SCORE] [NAME [SCORE]]..., and its master label files. */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"
#include "model/phones/head.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void sfe_htk_take_levels(sfe_label_row *row, const sfe_cells *cells, size_t first) {
    row->has_score = sfe_parse_decimal(cells->texts[first + 1], &(double){0});
    row->name = cells->texts[first];
    row->above = cells->texts[sfe_min(first + 1 + row->has_score, cells->count)];
}

void sfe_htk_drop_score(sfe_label_row *row) {
    char *space = strchrnul(row->name, ' '), *rest;
    strtod(space, &rest);
    if (rest == space || (*rest && *rest != ' '))
        return;
    *space = '\0';
    rest += strspn(rest, " ");
    row->above = sfe_next_field(&rest);
    row->has_score = true;
}

/* HVite -f names each state, as s2 or a[2], from 2 on. Gives 0 for any other name. */
static long state_number(const char *name) {
    const char *bracket = strrchr(name, '[');
    if (!bracket && *name != 's')
        return 0;
    char *end;
    const long number = strtol((bracket ? bracket : name) + 1, &end, 10);
    return strcmp(end, bracket ? "]" : "") == 0 ? number : 0;
}

/* Rows are states only if all are, but for silence. A phone's first state has its name, before the
 * bracket or at the next level. */
static void join_states(sfe_label_file *file, size_t first) {
    sfe_label_row *rows = sfe_label_rows(file);
    for (size_t i = first; i < sfe_label_row_count(file); i++) {
        const bool is_silence = sfe_find_silence(&rows[i].name, 1) == 0;
        if (rows[i].fault || (state_number(rows[i].name) < 2 && !is_silence))
            return;
    }
    size_t kept = first;
    bool is_in_phone = false;
    for (size_t i = first; i < sfe_label_row_count(file); i++) {
        sfe_label_row row = rows[i];
        if (is_in_phone && state_number(row.name) > 2 && !*row.above) {
            rows[kept - 1].time.end = row.time.end;
            continue;
        }
        char *bracket = strrchr(row.name, '[');
        is_in_phone = state_number(row.name) && (bracket || *row.above);
        if (bracket)
            *bracket = '\0';
        else if (is_in_phone)
            row.name = row.above;
        rows[kept++] = row;
    }
    file->rows.tail = kept * sizeof *rows;
}

/* Of a-b+c, or of HTS's x^a-b+c=y/..., the phone is b. Sphinx's +noise+ has no context, and
 * TIMIT's ax-h is one phone. */
static char *without_context(char *name) {
    if (*name == '+')
        return name;
    name[strcspn(name, "+")] = '\0';
    char *dash = strchr(strncmp(name, "ax-h", 4) == 0 ? name + 4 : name, '-');
    return dash ? dash + 1 : name;
}

/* Whether the name holds the phones of two successive rows, with the sign between them. */
static bool holds_pair(const char *name, const sfe_label_row pair[2], char sign) {
    char left[100], right[100], both[200];
    snprintf(left, sizeof left, "%s", pair[0].name);
    snprintf(right, sizeof right, "%s", pair[1].name);
    snprintf(both, sizeof both, "%s%c%s", without_context(left), sign, without_context(right));
    return *left && *right && strstr(name, both);
}

/* Any label may have that shape, as non-speech+noise has, but triphones name their neighbours. */
bool sfe_htk_has_contexts(const sfe_label_file *file, size_t first, bool is_htk) {
    const sfe_label_row *rows = sfe_label_rows(file);
    const size_t count = sfe_label_row_count(file);
    size_t triphones = 0;
    bool names_left = false, names_right = false;
    for (size_t i = first; i < count; i++) {
        if (!sfe_is_triphone(rows[i].name))
            continue;
        triphones++;
        names_left = names_left || (i > first && holds_pair(rows[i].name, &rows[i - 1], '-'));
        names_right = names_right || (i + 1 < count && holds_pair(rows[i].name, &rows[i], '+'));
    }
    return (names_left && names_right) || (is_htk && 2 * triphones > count - first);
}

/* HTK puts a backslash before a quote or a backslash, and writes a byte past ASCII as a backslash
 * and three octal digits. Any other backslash stays, since X-SAMPA has phones that hold one. */
static char *unescaped(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        const bool is_escape = *from == '\\' && from[1];
        if (is_escape && strchr("23", from[1]) && strspn(from + 2, "01234567") >= 2) {
            *to++ = (char)strtol((char[]){from[1], from[2], from[3], '\0'}, NULL, 8);
            from += 3;
        } else {
            from += is_escape && strchr("\\\"'", from[1]);
            *to++ = *from;
        }
    }
    *to = '\0';
    return text;
}

void sfe_htk_name_rows(sfe_label_file *file, size_t first, bool is_htk) {
    join_states(file, first);
    sfe_label_row *rows = sfe_label_rows(file);
    const bool has_contexts = sfe_htk_has_contexts(file, first, is_htk);
    for (size_t i = first; i < sfe_label_row_count(file); i++) {
        char *name = has_contexts ? without_context((char *)rows[i].name) : (char *)rows[i].name;
        rows[i].name = is_htk ? unescaped(name) : name;
    }
}

/* A pattern without its wildcards and extension. */
static const char *key_of(char *pattern) {
    char *key = unescaped(sfe_text_unquote(pattern, "\"'")), *dot = strrchr(basename(key), '.');
    if (dot)
        *dot = '\0';
    char *wildcard = strrchr(key, '*');
    if (wildcard)
        return wildcard + 1 + (wildcard[1] == '/');
    return strncmp(key, "./", 2) == 0 ? key + 2 : key;
}

static bool add_line(sfe_label_file *file, const char *key, char *line, sfe_error *error) {
    sfe_label_row row = {.key = key};
    sfe_cells cells;
    double start, end;
    if (!sfe_cells_split(&cells, line, ' ', true, error))
        return false;
    if (sfe_parse_number(cells.texts[0], &start) && sfe_parse_number(cells.texts[1], &end))
        row.time = (sfe_segment){.start = start / SFE_HTK_UNITS, .end = end / SFE_HTK_UNITS};
    else
        row.fault = "expected START END LABEL; labels without times must be aligned first";
    if (!row.fault && row.time.end > row.time.start && row.time.end < 1e-3)
        row.fault = "the times of a master label file are in units of 100 ns";
    sfe_htk_take_levels(&row, &cells, 2);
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
    sfe_htk_name_rows(file, first, true);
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
