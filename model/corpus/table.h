/* A table of recordings: columns under titles, LJSpeech's ID|SENTENCE, or JSON lines. Safe on any
 * thread. */
#pragma once

#include "common/lines.h"
#include "common/monitor.h"

/* A cell that the table lacks is empty, but `audio` never is. They last until the next row. */
typedef struct {
    const char *audio, *speaker, *text;
    const char *offset, *duration; /* in seconds */
} sfe_table_row;

/* Whether the lines, of which none has been read, are a table. */
bool sfe_is_table(const sfe_lines *lines);

/* Visits each row of such a table. One that is bad, or whose visit fails, is skipped. */
typedef bool sfe_row_visitor(void *user, const sfe_table_row *row, sfe_error *error);
bool sfe_table_read(sfe_lines *lines, sfe_row_visitor *visitor, void *user,
                    const sfe_monitor *monitor, sfe_error *error);
