/* The cells of a delimited row. Safe on any thread. */
#ifndef SFE_MODEL_CORPUS_LABELS_CELLS_H
#define SFE_MODEL_CORPUS_LABELS_CELLS_H

#include "common/error.h"

enum { SFE_MAX_CELLS = 64 };

typedef struct {
    char *texts[SFE_MAX_CELLS + 1]; /* trimmed; those from `count` on are empty */
    size_t count;
} sfe_cells;

/* Cuts a line up in place, with CSV's quoting. The separator ' ' stands for any run of spaces and
 * tabs. Cells past the limit are dropped. Fails only for lack of memory. */
bool sfe_cells_split(sfe_cells *cells, char *line, char separator, sfe_error *error);

/* Moves the cells that are not empty to the front. */
void sfe_cells_close_up(sfe_cells *cells);

/* Finds the tab, semicolon, comma or ' ' that sets two numbers apart on the most lines. */
bool sfe_find_separator(const char *text, char *separator, sfe_error *error);

#endif
