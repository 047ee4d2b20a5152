#include "model/corpus/labels/cells.h"

#include "common/parse.h"

#include <csv.h>
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    sfe_cells *cells;
    char *room; /* the part of the line that the parser has passed */
    bool keeps_empty;
} cutting;

static void keep_cell(void *text, size_t size, void *user) {
    cutting *job = user;
    if (job->cells->count == SFE_MAX_CELLS || (size == 0 && !job->keeps_empty))
        return;
    job->cells->texts[job->cells->count++] = sfe_text_trim(memcpy(job->room, text, size + 1));
    job->room += size + 1;
}

/* False if a quote is left open, or for lack of memory. `job` may be NULL. */
static bool parse(const char *line, char separator, char quote, cutting *job) {
    const size_t length = strlen(line);
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_quote(&parser, (unsigned char)quote);
    csv_set_blk_size(&parser, length + 2);
    const bool is_read =
        csv_parse(&parser, line, length, job ? keep_cell : NULL, NULL, job) == length;
    csv_set_opts(&parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
    const bool is_whole = is_read && csv_fini(&parser, job ? keep_cell : NULL, NULL, job) == 0;
    csv_free(&parser);
    return is_whole;
}

bool sfe_cells_split(sfe_cells *cells, char *line, char separator, bool closes_up,
                     sfe_error *error) {
    cutting job = {.cells = cells, .room = line, .keeps_empty = separator != ' ' && !closes_up};
    char *const end = strchr(line, '\0');
    cells->count = 0;
    for (size_t i = 0; i <= SFE_MAX_CELLS; i++)
        cells->texts[i] = end;
    for (char *tab = line; separator == ' ' && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    /* A quote that nothing closes is text, since in SAMPA it marks stress. */
    const bool has_quotes = strchr(line, '"') && parse(line, separator, '"', NULL);
    return parse(line, separator, has_quotes ? '"' : '\0', &job) || sfe_fail_memory(error);
}

/* Whether the separator sets two numbers apart on the first line of the text. */
static bool separates_numbers(const char *text, char separator) {
    char line[4096];
    sfe_cells cells;
    size_t numbers = 0;
    snprintf(line, sizeof line, "%.*s", (int)strcspn(text, "\r\n"), text);
    if (!sfe_cells_split(&cells, line, separator, false, &(sfe_error){0}))
        return false;
    /* Spaces also separate the words of a title or a note, so only the first two count. */
    for (size_t i = 0; i < (separator == ' ' ? 2 : cells.count); i++)
        numbers += sfe_parse_decimal(cells.texts[i], &(double){0});
    return numbers >= 2;
}

/* The first separator that does so; or zero. */
static char separator_of(const char *text) {
    const char *tried = "\t;, ";
    while (*tried && !separates_numbers(text, *tried))
        tried++;
    return *tried;
}

char sfe_find_separator(const char *text, bool *is_mixed) {
    size_t votes[CHAR_MAX] = {0}, best = ' ';
    for (; *text; text += strspn(text, "\r\n")) {
        const size_t separator = (size_t)separator_of(text);
        if (separator && ++votes[separator] > votes[best])
            best = separator;
        text += strcspn(text, "\r\n");
    }
    *is_mixed = isblank((int)best) && votes['\t'] > 0 && votes[' '] > 0;
    return (char)(*is_mixed ? ' ' : best);
}

/* The end of the cell that starts at this quote; or NULL, if no quote closes it. */
static char *end_of_quoted(char *cell, char separator) {
    const char *stops = separator == ',' || separator == ';' ? "\"" : "\"\r\n";
    char *end = cell + 1 + strcspn(cell + 1, stops);
    while (end[0] == '"' && end[1] == '"')
        end += 2 + strcspn(end + 2, stops);
    if (*end != '"')
        return NULL;
    end += 1 + strspn(end + 1, " ");
    return *end == separator || strchr("\r\n", *end) ? end : NULL;
}

/* Returns how many line ends it has turned into spaces. */
static size_t unquote(char *cell) {
    size_t line_ends = 0;
    char *to = cell;
    for (const char *from = cell + 1; from[0] != '"' || from[1] == '"'; from++) {
        from += *from == '"' || (from[0] == '\r' && from[1] == '\n');
        const bool is_line_end = *from == '\r' || *from == '\n';
        line_ends += is_line_end;
        *to++ = (char)(is_line_end ? ' ' : *from);
    }
    *to = '\0';
    return line_ends;
}

void sfe_cells_take_row(sfe_cells *cells, sfe_lines *lines, char separator) {
    const char stops[] = {separator, '\r', '\n', '\0'};
    cells->count = 0;
    lines->number++;
    char *end, stop;
    do {
        char *cell = lines->rest + strspn(lines->rest, " ");
        char *quoted_end = *cell == '"' ? end_of_quoted(cell, separator) : NULL;
        end = quoted_end ? quoted_end : cell + strcspn(cell, stops);
        stop = *end;
        lines->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : strnlen(end, 1));
        *end = '\0';
        if (quoted_end)
            lines->number += unquote(cell);
        if (cells->count < SFE_MAX_CELLS)
            cells->texts[cells->count++] = sfe_text_trim(cell);
    } while (stop == separator);
    for (size_t i = cells->count; i <= SFE_MAX_CELLS; i++)
        cells->texts[i] = end;
}

bool sfe_has_times(const char *text) {
    size_t lines = 0, with_digit_first = 0, with_two_numbers = 0;
    for (text += strspn(text, " \t\r\n"); *text; text += strspn(text, " \t\r\n")) {
        const bool starts_with_digit = isdigit((unsigned char)*text);
        const bool has_two_numbers = separator_of(text) != '\0';
        if (starts_with_digit && has_two_numbers)
            return true;
        lines++;
        with_digit_first += starts_with_digit;
        with_two_numbers += has_two_numbers;
        text += strcspn(text, "\r\n");
    }
    /* A sentence here and there starts with a number, or lists some. */
    return lines > 1 && (2 * with_digit_first > lines || 4 * with_two_numbers >= lines);
}
