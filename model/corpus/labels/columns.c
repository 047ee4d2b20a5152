/* START END LABEL on each line: TIMIT's, HTK's, Audacity's, or a spreadsheet's, whose title row may
 * give another order. */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { NO_COLUMN = SFE_MAX_CELLS }; /* its cell is always empty */

typedef struct {
    sfe_label_file *file;
    char separator;
    bool is_mixed;                            /* It has rows of tabs and rows of spaces. */
    size_t start, end, duration, label, tier; /* columns */
    size_t titles;                            /* how many; 0 if there is no title row */
    bool has_tiers, has_decimals;
} table;

static size_t find_title(const sfe_cells *titles, const char *pattern) {
    for (size_t i = 0; i < titles->count; i++)
        if (sfe_is_like(titles->texts[i], pattern))
            return i;
    return NO_COLUMN;
}

static bool is_time_column(const table *t, size_t column) {
    return column == t->start || column == t->end || column == t->duration;
}

/* With no telling title, the labels are in the column after the times, or in the only other one. */
static bool find_labels(table *t, const sfe_cells *titles, sfe_error *error) {
    static const char *const patterns[] = {"phon@(e|es|eme|emes)", "@(*phon*|phn)", "label",
                                           "*label*", "@(text|symbol|annotation)"};
    for (size_t i = 0; i < SFE_COUNT(patterns); i++) {
        t->label = find_title(titles, patterns[i]);
        if (t->label != NO_COLUMN && !is_time_column(t, t->label))
            return true;
    }
    size_t others = 0;
    t->label = NO_COLUMN;
    for (size_t i = 0; i < titles->count; i++) {
        if (is_time_column(t, i) || !*titles->texts[i])
            continue;
        t->label = i;
        if (i == 2 && t->start == 0)
            return true;
        others++;
    }
    return others <= 1 ||
           sfe_fail_line(&t->file->lines, error,
                         "several columns could be the labels; give one the title 'label'");
}

/* False, with the table as it was, unless the titles say where the times are. */
static bool find_times(table *t, const sfe_cells *titles) {
    const size_t start = find_title(titles, "@(start|beg|onset|tmin|xmin|from)*");
    const size_t end = find_title(titles, "@(end*|stop*|offset*|tmax|xmax|to)");
    const size_t duration = find_title(titles, "@(dur|length)*");
    if (start == NO_COLUMN || (end == NO_COLUMN && duration == NO_COLUMN))
        return false;
    t->start = start;
    t->end = end;
    t->duration = duration;
    t->tier = find_title(titles, "tier?(?name)");
    t->has_tiers = t->tier != NO_COLUMN;
    if (!t->has_tiers)
        t->tier = find_title(titles, "type");
    t->titles = titles->count;
    return true;
}

/* A mistyped number counts too, such as one with the letter O for 0. */
static bool resembles_number(const char *text) {
    const bool has_no_word = text[strspn(text, "0123456789OoIl .,:+-~?'")] == '\0';
    return isdigit((unsigned char)*text) || (has_no_word && strpbrk(text, "0123456789O"));
}

/* Whether a row above the segments is a heading, rather than a segment whose times are bad. */
static bool is_heading(const sfe_cells *cells) {
    const char *first = cells->texts[0], *second = cells->texts[1];
    const bool is_missing = *first == '#' || strcmp(first, second) == 0; /* #REF!, or NA and NA */
    const bool has_end = resembles_number(second) && cells->count > 2;
    return !resembles_number(first) && !is_missing && !has_end;
}

/* Audacity gives a label's frequencies after a backslash. A spreadsheet's error, such as #REF!,
 * starts as a comment does. */
static bool is_comment(const char *line) {
    return *line == '\\' || (*line == '#' && !sfe_is_like(line, "#@(N/A|+([A-Z/0])@(!|[?]))*"));
}

static bool add_row(table *t, const sfe_cells *cells, sfe_error *error) {
    const sfe_lines *lines = &t->file->lines;
    const char *start = cells->texts[t->start];
    const char *end = cells->texts[t->end == NO_COLUMN ? t->duration : t->end];
    sfe_label_row row = {.name = cells->texts[t->label], .tier = cells->texts[t->tier]};
    const bool has_start = sfe_parse_decimal(start, &row.time.start);
    if (!has_start || !sfe_parse_decimal(end, &row.time.end))
        return sfe_fail_line(lines, error, "expected two numbers and a label, but found '%.40s'",
                             has_start ? end : start);
    if (t->end == NO_COLUMN)
        row.time.end += row.time.start;
    if (row.time.end < row.time.start)
        return sfe_fail_line(
            lines, error, "the segment ends before it starts%s",
            t->titles ? "" : "; for durations, add the titles start, duration and label");
    const bool is_numbered = sfe_label_row_count(t->file) == 1 && strcmp(start, "1") == 0;
    if (is_numbered && !t->titles && isdigit((unsigned char)*row.name))
        return sfe_fail_line(lines, error, "the first column numbers the rows; add titles");
    const bool has_more_words = t->separator == ' ' && cells->count > t->titles;
    if (has_more_words && t->label != NO_COLUMN)
        sfe_htk_take_levels(&row, cells, t->label);
    t->has_decimals |= strpbrk(start, ".,") || strpbrk(end, ".,");
    /* The Montreal Forced Aligner's types are tiers, though its phones alone need no choosing. */
    const bool is_montreals = *row.tier && sfe_is_like(row.tier, "@(phones|words)");
    t->has_tiers |= is_montreals && (t->file->tier || sfe_is_like(row.tier, "words"));
    if ((t->has_tiers && !*row.tier) || (is_montreals && t->tier == t->label))
        return sfe_fail_line(lines, error, "expected both a tier and a label");
    return sfe_label_row_add(t->file, row, error);
}

/* Whether one tab follows the first column, and more than one follows the second. */
static bool skips_third_column(const char *line) {
    int length = 0;
    sscanf(line, "%*[^\t]%*1[\t]%*[^\t]%*1[\t]%n", &length);
    return length > 0 && line[length + (int)strspn(line + length, " ")] == '\t';
}

static bool read_row(table *t, const char *line, sfe_error *error) {
    sfe_lines *lines = &t->file->lines;
    /* Without titles, a run of tabs only aligns the columns. */
    const bool closes_up = !t->titles && isblank(t->separator) && strspn(line, "0123456789.");
    if (closes_up && skips_third_column(line))
        return sfe_fail_line(lines, error,
                             "the label's column is empty; use one tab, or add titles");
    sfe_cells cells;
    if (!sfe_cells_split(&cells, lines->indented, t->separator, closes_up, error))
        return false;
    const bool may_be_title = sfe_label_row_count(t->file) == 0 && !t->titles;
    if (!may_be_title || resembles_number(cells.texts[0]))
        return add_row(t, &cells, error);
    if (!find_times(t, &cells))
        return is_heading(&cells) || add_row(t, &cells, error);
    if (t->is_mixed)
        return sfe_fail_line(lines, error,
                             "the rows under these titles mix tabs and spaces; use one separator");
    return find_labels(t, &cells, error);
}

static void name_rows(const table *t, bool is_htk) {
    sfe_label_file *file = t->file;
    sfe_label_row *rows = sfe_label_rows(file);
    const bool has_levels = is_htk || sfe_htk_has_contexts(file, 0, false);
    for (size_t i = 0; i < sfe_label_row_count(file); i++) {
        if (has_levels || file->sample_rate > 0)
            sfe_htk_drop_score(&rows[i]);
        const bool has_bare_word = *rows[i].above && !rows[i].has_score;
        if (has_bare_word && (!has_levels || t->is_mixed))
            rows[i].fault = "more words follow the label; use tabs on every row, or quote it";
    }
    if (has_levels)
        sfe_htk_name_rows(file, 0, is_htk);
}

static bool convert_times(sfe_label_file *file, double per_second, sfe_error *error) {
    sfe_label_row *rows = sfe_label_rows(file);
    const size_t count = sfe_label_row_count(file);
    for (size_t i = 0; i < count; i++) {
        rows[i].time.start /= per_second;
        rows[i].time.end /= per_second;
    }
    const sfe_label_row *last = &rows[count - 1];
    if (last->time.end >= 0.005 * (double)count)
        return true;
    return sfe_fail(error, SFE_E_DATA,
                    "%s:%zu: %zu segments end by %g s, so the unit must be wrong: whole numbers "
                    "are samples in a .PHN, and 100 ns in any other file",
                    file->path, last->line, count, last->time.end);
}

bool sfe_parse_columns(sfe_label_file *file, sfe_error *error) {
    table t = {.file = file, .start = 0, .end = 1, .label = 2, .tier = NO_COLUMN};
    const char *text = file->lines.rest;
    file->is_transcript = text[strspn(text, " \t\r\n")] && !sfe_has_times(text);
    if (file->is_transcript)
        return true;
    t.separator = sfe_find_separator(text, &t.is_mixed);
    for (char *line; sfe_lines_next(&file->lines, &line) && strcmp(line, "///") != 0;)
        if (!is_comment(line) && !read_row(&t, line, error))
            return false;
    if (sfe_label_row_count(file) == 0)
        return true;
    const bool is_asked = file->tier && t.tier != NO_COLUMN && t.tier != t.label;
    if ((t.has_tiers || is_asked) && !sfe_keep_one_tier(file, t.has_tiers, error))
        return false;
    const bool is_htk = file->sample_rate == 0 && !t.has_decimals;
    name_rows(&t, is_htk);
    const double per_second = is_htk ? SFE_HTK_UNITS : 1;
    return convert_times(file, file->sample_rate > 0 ? file->sample_rate : per_second, error);
}
