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

char sfe_find_separator(const char *text, bool *is_mixed) {
    size_t votes[CHAR_MAX] = {0}, best = ' ';
    for (; *text; text += strspn(text, "\r\n")) {
        const char *tried = "\t;, ";
        while (*tried && !separates_numbers(text, *tried))
            tried++;
        if (*tried && ++votes[(size_t)*tried] > votes[best])
            best = (size_t)*tried;
        text += strcspn(text, "\r\n");
    }
    *is_mixed = isblank((int)best) && votes['\t'] > 0 && votes[' '] > 0;
    return (char)(*is_mixed ? ' ' : best);
}
