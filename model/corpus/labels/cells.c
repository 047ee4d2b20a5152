#include "model/corpus/labels/cells.h"

#include "common/lines.h"
#include "common/parse.h"

#include <csv.h>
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

bool sfe_cells_split(sfe_cells *cells, char *line, char separator, sfe_error *error) {
    cutting job = {.cells = cells, .room = line, .keeps_empty = separator != ' '};
    char *const end = strchr(line, '\0');
    cells->count = 0;
    for (size_t i = 0; i <= SFE_MAX_CELLS; i++)
        cells->texts[i] = end;
    for (char *tab = line; separator == ' ' && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    /* A quote that nothing closes is text, since in SAMPA it marks stress. */
    const char quote = parse(line, separator, '"', NULL) ? '"' : '\0';
    return parse(line, separator, quote, &job) || sfe_fail_memory(error);
}

void sfe_cells_close_up(sfe_cells *cells) {
    size_t kept = 0;
    for (size_t i = 0; i < cells->count; i++)
        if (*cells->texts[i])
            cells->texts[kept++] = cells->texts[i];
    while (cells->count > kept)
        cells->texts[--cells->count] = cells->texts[SFE_MAX_CELLS];
}

static bool count_timed_rows(const char *text, char separator, size_t *rows, sfe_error *error) {
    char *copy = sfe_allocated(strdup(text), error);
    sfe_lines lines = {.rest = copy};
    bool ok = copy != NULL;
    for (char *line; ok && sfe_lines_next(&lines, &line);) {
        sfe_cells cells;
        size_t numbers = 0;
        ok = sfe_cells_split(&cells, line, separator, error);
        /* Spaces also part the words of a title or a note, so only the first two count. */
        for (size_t i = 0; i < (separator == ' ' ? 2 : cells.count); i++)
            numbers += sfe_parse_decimal(cells.texts[i], &(double){0});
        *rows += numbers >= 2;
    }
    free(copy);
    return ok;
}

bool sfe_find_separator(const char *text, char *separator, sfe_error *error) {
    size_t most = 0;
    *separator = ' ';
    for (const char *tried = "\t;, "; *tried; tried++) {
        size_t rows = 0;
        if (strchr(text, *tried) && !count_timed_rows(text, *tried, &rows, error))
            return false;
        if (rows > most)
            *separator = *tried;
        most = sfe_max(most, rows);
    }
    return true;
}
