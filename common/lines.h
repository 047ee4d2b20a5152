/* A text file, line by line, whatever its line ends. It is UTF-8, or UTF-16 with a byte order
 * mark. One thread at a time. */
#pragma once

#include "common/buffer.h"

enum { SFE_MAX_TEXT_BYTES = 1 << 30 };

/* All zero is closed. The strings that it gives out last until it is closed. */
typedef struct {
    const char *path; /* borrowed */
    sfe_buffer text;
    char *rest;
    char *indented; /* the line last given, with the space before it */
    size_t number;  /* of the line last given, from 1 */
} sfe_lines;

/* "-" is standard input. The caller closes it whatever the outcome. */
bool sfe_lines_open(sfe_lines *lines, const char *path, size_t max_bytes, sfe_error *error);
void sfe_lines_close(sfe_lines *lines);

/* Gives the next line that is not blank, without the space around it. False at the end. */
bool sfe_lines_next(sfe_lines *lines, char **line);

/* Returns the first word of `*line`, or "", and moves `*line` to the word after it. */
char *sfe_next_field(char **line);

/* Fills in SFE_E_DATA as "path:line: cause", and is false. */
#define sfe_fail_line(lines, error, ...)                                                           \
    (sfe_error_set(error, SFE_E_DATA, __VA_ARGS__),                                                \
     sfe_fail_at(error, "%s:%zu", (lines)->path, (lines)->number))
