#include "model/corpus/table.h"

#include "model/corpus/file_kinds.h"
#include "model/corpus/labels/cells.h"
#include "model/corpus/labels/parsers.h"

#include <jansson.h>
#include <string.h>

enum { AUDIO, SPEAKER, TEXT, OFFSET, DURATION, START, FIELDS };
enum { NO_COLUMN = SFE_MAX_CELLS }; /* its cell is always empty */
enum { MAX_LINES_ABOVE_TITLES = 10 };

/* The titles of each field, the best first. */
static const char *const patterns[FIELDS][3] = {
    [AUDIO] = {"@(path|file?([ _])@(name|path)|@(audio|wav)[ _]?(file)?(name|path))",
               "@(audio|wav|file)", "id"},
    [SPEAKER] = {"@(speaker|client)[ _]id", "speaker?([ _]name)"},
    [TEXT] = {"@(sentence|transcript?(ion))", "text", "normali[sz]ed[ _]text"},
    [OFFSET] = {"offset"},
    [DURATION] = {"duration"},
    [START] = {"@(start|begin)?(?([ _])time|_@(s|sec|ms|sample))"},
};

typedef struct {
    enum { NOT_A_TABLE, TITLED, LJSPEECH, JSON_LINES } kind;
    char separator;
    size_t start; /* of the titles, or of the first row, in bytes */
    size_t width, columns[FIELDS];
} layout;

static size_t find_column(const sfe_cells *titles, size_t field) {
    for (size_t rank = 0; rank < SFE_COUNT(*patterns) && patterns[field][rank]; rank++)
        for (size_t i = 0; i < titles->count; i++)
            if (sfe_is_like(titles->texts[i], patterns[field][rank]))
                return i;
    return NO_COLUMN;
}

/* False if the first line of the text is no row of titles. */
static bool find_titles(layout *table, const char *text) {
    for (const char *separator = "\t,;|"; *separator && *text != '#'; separator++) {
        char line[4096];
        sfe_cells titles;
        snprintf(line, sizeof line, "%.*s", (int)strcspn(text, "\r\n"), text);
        sfe_cells_take_row(&titles, &(sfe_lines){.rest = line}, *separator);
        if (titles.count < 2 || find_column(&titles, AUDIO) == NO_COLUMN)
            continue;
        *table = (layout){.kind = TITLED, .separator = *separator, .width = titles.count};
        for (size_t field = 0; field < FIELDS; field++)
            table->columns[field] = find_column(&titles, field);
        return true;
    }
    return false;
}

/* Titles may lie below a heading, but not below a line that names a recording. */
static layout find_layout(const sfe_lines *lines) {
    const char *text = lines->rest + strspn(lines->rest, "\r\n");
    if (sfe_is_like(lines->path, "*.json?(l)") || sfe_starts_as_json(text))
        return (layout){.kind = JSON_LINES};
    for (size_t above = 0; *text && above <= MAX_LINES_ABOVE_TITLES; above++) {
        layout table;
        if (find_titles(&table, text)) {
            table.start = (size_t)(text - lines->rest);
            return table;
        }
        char copy[4096];
        snprintf(copy, sizeof copy, "%.*s", (int)strcspn(text, "\r\n"), text);
        const char *line = sfe_text_unquote(sfe_text_trim(copy), "\"");
        if (sfe_audio_stem(line))
            break;
        /* Outside a .csv, a later bar may be a pipe in a command, or a part of a sentence. */
        const char *ends = sfe_text_ends_with(lines->path, ".csv") ? "|," : "| \t";
        if (line[strcspn(line, ends)] == '|')
            return (layout){
                .kind = LJSPEECH, .separator = '|', .start = (size_t)(text - lines->rest)};
        text += strcspn(text, "\r\n");
        text += strspn(text, "\r\n");
    }
    return (layout){.kind = NOT_A_TABLE};
}

bool sfe_is_table(const sfe_lines *lines) {
    return find_layout(lines).kind != NOT_A_TABLE;
}

typedef struct {
    sfe_lines *lines;
    layout table;
    sfe_row_visitor *visitor;
    void *user;
} reader;

/* Tables count such a start in seconds, milliseconds or samples. */
static bool check_no_start(const reader *r, const size_t columns[FIELDS], sfe_error *error) {
    if (columns[START] == NO_COLUMN || columns[OFFSET] != NO_COLUMN)
        return true;
    return sfe_fail_line(r->lines, error,
                         "a start and an end are not read; for parts of a recording, give 'offset' "
                         "and 'duration', in seconds");
}

static bool visit(const reader *r, const sfe_cells *cells, const size_t columns[FIELDS],
                  sfe_error *error) {
    const sfe_table_row row = {.audio = cells->texts[columns[AUDIO]],
                               .speaker = cells->texts[columns[SPEAKER]],
                               .text = cells->texts[columns[TEXT]],
                               .offset = cells->texts[columns[OFFSET]],
                               .duration = cells->texts[columns[DURATION]]};
    if (!*row.audio)
        return sfe_fail_line(r->lines, error, "the row gives no path of a recording");
    return r->visitor(r->user, &row, error);
}

static bool read_cells(const reader *r, sfe_error *error) {
    const layout *table = &r->table;
    sfe_cells cells;
    sfe_cells_take_row(&cells, r->lines, table->separator);
    size_t filled = cells.count;
    while (filled > 0 && !*cells.texts[filled - 1])
        filled--;
    if (filled == 0)
        return true;
    if (table->kind == LJSPEECH) {
        /* The last sentence has its numbers in words. */
        const size_t text = filled > 1 ? filled - 1 : NO_COLUMN;
        return visit(r, &cells, (size_t[]){0, NO_COLUMN, text, NO_COLUMN, NO_COLUMN, NO_COLUMN},
                     error);
    }
    /* Even an empty extra cell may have been pushed out by a sentence that was cut in two. */
    const bool has_cells_after_text = table->columns[TEXT] < table->width - 1;
    if ((has_cells_after_text ? cells.count : filled) > table->width)
        return sfe_fail_line(r->lines, error,
                             "%zu cells under %zu titles; quote a cell that holds the separator",
                             cells.count, table->width);
    return visit(r, &cells, table->columns, error);
}

/* Puts the string on one line, in place. */
static char *as_cell(json_t *string) {
    char *text = (char *)json_string_value(string);
    for (char *c = text; (c = strpbrk(c, "\r\n"));)
        *c = ' ';
    return sfe_text_trim(text);
}

/* An object's members are read as cells under their names. */
static bool read_object(const reader *r, json_t *object, sfe_error *error) {
    sfe_cells titles = {0}, cells = {.texts[NO_COLUMN] = ""};
    char numbers[SFE_MAX_CELLS][32] = {0};
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        const size_t i = titles.count;
        if (i == SFE_MAX_CELLS || !(json_is_string(value) || json_is_number(value)))
            continue;
        if (json_is_number(value))
            json_dumpb(value, numbers[i], sizeof numbers[i] - 1, JSON_ENCODE_ANY);
        cells.texts[i] = json_is_number(value) ? numbers[i] : as_cell(value);
        titles.texts[titles.count++] = (char *)name;
    }
    size_t columns[FIELDS];
    for (size_t field = 0; field < FIELDS; field++)
        columns[field] = find_column(&titles, field);
    return check_no_start(r, columns, error) && visit(r, &cells, columns, error);
}

static bool read_json_line(const reader *r, sfe_error *error) {
    char *line;
    if (!sfe_lines_next(r->lines, &line))
        return true;
    json_error_t cause = {0};
    json_t *object = json_loads(line, 0, &cause);
    const bool ok = json_is_object(object)
                        ? read_object(r, object, error)
                        : sfe_fail_line(r->lines, error, "expected a whole JSON object%s%s",
                                        object ? "" : ": ", cause.text);
    json_decref(object);
    return ok;
}

/* Leaves the lines at the first row. */
static bool start(const reader *r, sfe_error *error) {
    sfe_lines *lines = r->lines;
    if (r->table.kind == JSON_LINES) {
        const char *text = lines->rest + strspn(lines->rest, " \t\r\n");
        const bool is_spread = *text == '[' || (*text == '{' && strchr("\r\n", text[1]));
        return !is_spread ||
               sfe_fail(error, SFE_E_DATA,
                        "%s: expected an object on each line; other JSON is not read", lines->path);
    }
    const char *first = lines->rest + r->table.start;
    while (lines->rest < first)
        sfe_cells_take_row(&(sfe_cells){0}, lines, '\t');
    if (r->table.kind != TITLED)
        return true;
    sfe_cells_take_row(&(sfe_cells){0}, lines, r->table.separator);
    return check_no_start(r, r->table.columns, error);
}

bool sfe_table_read(sfe_lines *lines, sfe_row_visitor *visitor, void *user,
                    const sfe_monitor *monitor, sfe_error *error) {
    const reader r = {lines, find_layout(lines), visitor, user};
    if (!start(&r, error))
        return false;
    while (*lines->rest) {
        const bool is_read =
            r.table.kind == JSON_LINES ? read_json_line(&r, error) : read_cells(&r, error);
        if (!is_read && !sfe_monitor_skip(monitor, error))
            return false;
        if (!sfe_monitor_check_cancel(monitor, error))
            return false;
    }
    return true;
}
