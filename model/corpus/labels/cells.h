/* The cells of a delimited row. Safe on any thread. */
#pragma once

#include "common/lines.h"

enum { SFE_MAX_CELLS = 64 };

typedef struct {
    char *texts[SFE_MAX_CELLS + 1]; /* trimmed; those from `count` on are empty */
    size_t count;
} sfe_cells;

/* Cuts a line up in place, with CSV's quoting. The separator ' ' stands for any run of spaces and
 * tabs. It drops cells past the limit, and empty ones if it `closes_up`. Only memory can fail. */
bool sfe_cells_split(sfe_cells *cells, char *line, char separator, bool closes_up,
                     sfe_error *error);

/* The one separator of a file: the tab, semicolon, comma or ' ' that sets two numbers apart on most
 * lines. Tabs count as spaces in a file that has rows of both, and that sets `is_mixed`. */
char sfe_find_separator(const char *text, bool *is_mixed);

/* Takes the next line, blank or not, and cuts it up in place. Sentences have quotes of their own,
 * so a cell is unquoted only if CSV would have written it so. Between commas or semicolons, such a
 * cell may span lines, which are joined by spaces. It drops cells past the limit. */
void sfe_cells_take_row(sfe_cells *cells, sfe_lines *lines, char separator);

/* Whether the text is lines of times, however mistaken, rather than sentences. */
bool sfe_has_times(const char *text);
