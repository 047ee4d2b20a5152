/* Users' text as a cell of a delimited row. Safe on any thread. */
#pragma once

#include "common/buffer.h"

/* Between quotes, with its own quotes doubled. */
bool append_quoted(sfe_buffer *bytes, const char *text, sfe_error *error);

/* Quoted if it needs to be, and after an apostrophe if a spreadsheet would take it for a formula.
 */
bool append_csv_cell(sfe_buffer *bytes, const char *text, sfe_error *error);
