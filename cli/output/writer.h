/* Writes one matrix to one file, as its rows arrive. One thread at a time. */
#pragma once

#include "cli/arguments.h"
#include "cli/output/matrix_writer.h"

enum { FORMAT_FROM_NAME = -1 };
enum { DTYPE_FROM_NAME = -1, DTYPE_FLOAT32, DTYPE_FLOAT16 };

typedef struct {
    int format; /* or FORMAT_FROM_NAME */
    int dtype;  /* or DTYPE_FROM_NAME */
} format_choice;

option format_option(format_choice *choice);
option dtype_option(format_choice *choice);

/* The format that the path's extension stands for, or NULL. */
const file_format *format_named_by(const char *path);

/* The format that --format chose or, for FORMAT_FROM_NAME, that the path's extension stands for.
 * Exits if that is wrong usage. */
const file_format *format_for(const char *path, format_choice choice);

/* All zero is a closed writer. An open one must not move. */
typedef struct {
    sfe_output output;
    matrix_writer matrix;
} writer;

bool writer_open(writer *w, const char *path, const file_format *format, sfe_error *error);

/* In place of that, for a closed writer whose output the caller has opened. */
bool writer_begin(writer *w, const file_format *format, sfe_error *error);

sfe_sink writer_sink(writer *w);

/* Commits the file only if `ok`, and returns whether it did. See partial.h for live audio. */
bool writer_close(writer *w, bool ok, sfe_error *error);
