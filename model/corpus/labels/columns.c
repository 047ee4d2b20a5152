/* START END LABEL on each line: TIMIT's, HTK's, Audacity's, or a spreadsheet's, whose title row may
 * give another order. */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum { START, END, LABEL, ROLES, MAX_FIELDS = 16 };

typedef struct {
    const char *texts[MAX_FIELDS]; /* between spaces, the third is all the rest */
    size_t count;
    char separator;
} fields;

typedef struct {
    sfe_label_file *file;
    size_t column_of[ROLES];
    char separator; /* of the title row, once one has named the columns */
    bool ends_are_durations, has_decimals;
    bool has_named_columns; /* by tabs, commas or semicolons, so that a label may hold spaces */
} table;

/* A comma parts the columns, unless it is a decimal comma: the only one before a space. */
static char separator_of(const char *line) {
    const size_t first = strcspn(line, " \t");
    const char *comma = memchr(line, ',', first), *tab = strchr(line, '\t');
    if (memchr(line, ';', first))
        return ';';
    if (comma && (!line[first] || comma + 1 == line + first || comma != memrchr(line, ',', first)))
        return ',';
    if (tab && line[first + strspn(line + first, " ")] == '\t' &&
        strchr(tab + strspn(tab, "\t"), '\t'))
        return '\t';
    if (!tab && !isdigit((unsigned char)*line) && strpbrk(line, ",;")) /* titles of several words */
        return *strpbrk(line, ",;");
    return ' ';
}

/* A quote opens a field only if another closes it, since in SAMPA one marks stress. */
static char *cut_quoted(char **line, char separator) {
    char *text = *line + strspn(*line, " "), *end = text + 1;
    if (*text != '"')
        return NULL;
    while (*end && (*end != '"' || end[1] == '"'))
        end += *end == '"' ? 2 : 1;
    char *next = *end ? end + 1 + strspn(end + 1, " ") : NULL, *to = text;
    if (!next || (*next && *next != separator))
        return NULL;
    *line = *next ? next + 1 : NULL;
    for (const char *from = text + 1; from < end; from += *from == '"' ? 2 : 1)
        *to++ = *from;
    *to = '\0';
    return text;
}

/* A line comes trimmed, but a tab at its start is an empty cell. */
static fields split(const table *t, char *line) {
    fields f = {.separator = separator_of(line)};
    if (t->separator > 0 && t->separator != ' ')
        f.separator = t->separator;
    const bool has_cells = t->separator || !isdigit((unsigned char)*line);
    while (f.separator == '\t' && has_cells && line > (char *)t->file->lines.text.bytes &&
           line[-1] == '\t')
        line--;
    if (f.separator == ' ') {
        f.texts[START] = sfe_text_unquote(sfe_next_field(&line), "\"");
        f.texts[END] = sfe_text_unquote(sfe_next_field(&line), "\"");
        f.texts[LABEL] = line;
        f.count = ROLES;
    }
    while (f.separator != ' ' && line && f.count < MAX_FIELDS) {
        if (f.separator == '\t' && !has_cells && f.count < ROLES) /* tabs may line columns up */
            line += strspn(line, "\t");
        char *text = cut_quoted(&line, f.separator);
        f.texts[f.count++] = sfe_text_trim(text ? text : strsep(&line, (char[]){f.separator, 0}));
    }
    for (size_t i = f.count; i < MAX_FIELDS; i++)
        f.texts[i] = "";
    return f;
}

static bool is_like(const char *title, const char *pattern) {
    return fnmatch(pattern, title, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

/* The first column with such a title, or `count`. */
static size_t find_title(const fields *f, const char *pattern) {
    size_t i = 0;
    while (i < f->count && !is_like(f->texts[i], pattern))
        i++;
    return i;
}

/* With no telling title, it is the column after the times, or the only other one. */
static size_t find_label(const fields *f, size_t start, size_t end, size_t duration) {
    static const char *const patterns[] = {"phon@(e|es|eme|emes)", "@(*phon*|phn)", "label",
                                           "*label*", "@(text|symbol|annotation)"};
    for (size_t i = 0; i < SFE_COUNT(patterns); i++) {
        const size_t found = find_title(f, patterns[i]);
        if (found < f->count && found != start && found != end && found != duration)
            return found;
    }
    size_t last = MAX_FIELDS - 1, others = 0;
    for (size_t i = 0; i < f->count; i++) {
        if (i == start || i == end || i == duration || !*f->texts[i])
            continue;
        if (i == LABEL && start == START)
            return i;
        last = i;
        others++;
    }
    return others > 1 ? MAX_FIELDS : last;
}

static bool take_titles(table *t, const fields *f, sfe_error *error) {
    const size_t start = find_title(f, "@(start|beg|onset|tmin|xmin|from)*");
    const size_t end = find_title(f, "@(end*|stop*|offset*|tmax|xmax|to)"),
                 duration = find_title(f, "@(dur|length)*");
    if (start == f->count || (end == f->count && duration == f->count))
        return true;
    t->separator = f->separator;
    t->ends_are_durations = end == f->count;
    t->column_of[START] = start;
    t->column_of[END] = t->ends_are_durations ? duration : end;
    t->column_of[LABEL] = find_label(f, start, end, duration);
    if (t->column_of[LABEL] == MAX_FIELDS)
        return sfe_fail_line(&t->file->lines, error,
                             "several columns could be the labels; give one the title 'label'");
    return true;
}

/* A spreadsheet's error, such as #REF!, starts as a comment does. */
static bool is_comment(const char *line) {
    return *line == '\\' || (*line == '#' && !is_like(line, "#@(N/A|+([A-Z/0])@(!|[?]))*"));
}

static bool add_row(table *t, const fields *f, sfe_error *error) {
    const char *start = f->texts[t->column_of[START]], *end = f->texts[t->column_of[END]];
    sfe_label_row row = {.name = f->texts[t->column_of[LABEL]]};
    const bool has_start = sfe_parse_decimal(start, &row.time.start);
    if (!has_start || !sfe_parse_decimal(end, &row.time.end))
        return sfe_fail_line(&t->file->lines, error,
                             "expected two numbers and a label, but found '%.40s'",
                             has_start ? end : start);
    if (t->ends_are_durations)
        row.time.end += row.time.start;
    t->has_decimals |= strpbrk(start, ".,") || strpbrk(end, ".,");
    t->has_named_columns |= f->separator != ' ';
    return sfe_label_row_add(t->file, row, error);
}

static bool is_title(const fields *f) {
    double number;
    if (isdigit((unsigned char)*f->texts[0]) || *f->texts[0] == '#' ||
        sfe_parse_decimal(f->texts[0], &number))
        return false;
    if (*f->texts[0] && strcmp(f->texts[0], f->texts[1]) == 0) /* such as NA and NA */
        return false;
    return !sfe_parse_decimal(f->texts[1], &number) || !*f->texts[2];
}

static bool read_rows(table *t, sfe_error *error) {
    for (char *line; sfe_lines_next(&t->file->lines, &line) && strcmp(line, "///") != 0;) {
        if (is_comment(line)) /* or the frequencies of one of Audacity's labels */
            continue;
        const fields f = split(t, line);
        const bool may_be_title = sfe_label_row_count(t->file) == 0 && !t->separator;
        if (!(may_be_title && is_title(&f) ? take_titles(t, &f, error) : add_row(t, &f, error)))
            return false;
    }
    return true;
}

/* Between spaces, a label is one word. A score may follow it, but other words may be meant as part
 * of it. */
static void take_first_words(sfe_label_file *file) {
    const sfe_label_row *doubtful = NULL;
    for (sfe_label_row *row = sfe_label_rows(file);
         row < sfe_label_rows(file) + sfe_label_row_count(file); row++) {
        char *rest = sfe_text_unquote((char *)row->name, "\"");
        if (rest != row->name) {
            row->name = rest;
            continue;
        }
        if (!*rest)
            continue;
        row->name = sfe_next_field(&rest);
        if (!doubtful && *rest && !sfe_parse_decimal(rest, &(double){0}))
            doubtful = row;
    }
    sfe_error warning;
    if (!doubtful)
        return;
    sfe_error_set(&warning, SFE_W_SUSPECT,
                  "%s:%zu: only the first word after the times is the label; for labels with "
                  "spaces, part the columns with tabs",
                  file->path, doubtful->line);
    sfe_monitor_warn(file->monitor, &warning);
}

static void drop_scores(sfe_label_file *file) {
    for (size_t i = 0; i < sfe_label_row_count(file); i++) {
        char *space = strchr(sfe_label_rows(file)[i].name, ' ');
        if (space && sfe_parse_number(space, &(double){0}))
            *space = '\0';
    }
}

static bool check_times(sfe_label_file *file, sfe_error *error) {
    const sfe_label_row *rows = sfe_label_rows(file);
    const size_t count = sfe_label_row_count(file);
    file->lines.number = rows[count - 1].line;
    if (rows[count - 1].time.end < 0.005 * (double)count)
        return sfe_fail_line(
            &file->lines, error,
            "%zu segments end by %g s, so the unit must be wrong: whole numbers are "
            "samples in a .PHN, and 100 ns in any other file",
            count, rows[count - 1].time.end);
    return true;
}

static bool has_no_times(const char *text) {
    for (const char *c = text; *c; c++)
        if (isdigit((unsigned char)*c))
            return false;
    return text[strspn(text, " \t\r\n")] != '\0';
}

bool sfe_parse_columns(sfe_label_file *file, sfe_error *error) {
    table t = {.file = file, .column_of = {START, END, LABEL}};
    const char *text = file->lines.rest + strspn(file->lines.rest, " \t\r\n");
    const bool is_one_line =
        text[strcspn(text, "\r\n") + strspn(text + strcspn(text, "\r\n"), " \t\r\n")] == '\0';
    file->is_transcript = has_no_times(text) || (is_one_line && isalpha((unsigned char)*text));
    if (file->is_transcript)
        return true;
    if (!read_rows(&t, error))
        return false;
    sfe_label_row *rows = sfe_label_rows(file);
    const size_t count = sfe_label_row_count(file);
    if (count == 0)
        return true;
    if (count > 1 && rows[0].time.start == 0 && rows[1].time.start == 1 &&
        isdigit((unsigned char)*rows[1].name))
        return sfe_fail(
            error, SFE_E_DATA,
            "%s: its first column numbers the rows; save it without that, or with titles",
            file->path);
    const bool is_htk = file->sample_rate == 0 && !t.has_decimals;
    const double units = is_htk ? SFE_HTK_UNITS : 1,
                 per_second = file->sample_rate > 0 ? file->sample_rate : units;
    for (size_t i = 0; i < count; i++)
        rows[i].time = (sfe_segment){.start = rows[i].time.start / per_second,
                                     .end = rows[i].time.end / per_second};
    if (is_htk || is_like(rows->name, "?*-?*+?*"))
        sfe_htk_name_rows(file, 0, t.has_named_columns);
    else if (!t.has_named_columns)
        take_first_words(file);
    else if (file->sample_rate > 0)
        drop_scores(file);
    return check_times(file, error);
}
