/* Users' text as a cell of a delimited row, followed by `after`. Safe on any thread. */
#pragma once

#include "common/buffer.h"

/* Puts the text between quotes, and doubles its own quotes. */
bool append_quoted(sfe_buffer *bytes, const char *text, const char *after, sfe_error *error);

/* Quotes the text if CSV needs that. What a spreadsheet would take for a formula gets an apostrophe
 * first. */
bool append_csv_cell(sfe_buffer *bytes, const char *text, const char *after, sfe_error *error);
