/* Writes one matrix to one file, as its rows arrive. One thread at a time. */
#ifndef SFE_CLI_WRITER_H
#define SFE_CLI_WRITER_H

#include "cli/arguments.h"
#include "model/corpus/extract.h"
#include "model/files.h"

typedef enum { FORMAT_NPY, FORMAT_CSV, FORMAT_RAW } file_format;
enum { FORMAT_FROM_NAME = -1 };

option format_option(int *format);

/* Settles FORMAT_FROM_NAME by the path's extension. Exits if that is wrong usage. */
file_format format_for(const char *path, int format);

/* With its dot. */
const char *format_extension(file_format format);

/* All zero is a closed writer. */
typedef struct {
    file_format format;
    sfe_output output;
    FILE *spool; /* holds the rows back when a pipe needs their count first */
    size_t width;
    uint64_t rows;
} writer;

bool writer_open(writer *w, const char *path, file_format format, sfe_error *error);
sfe_sink writer_sink(writer *w);

/* Keeps the file only if `ok`, and returns whether it did. */
bool writer_close(writer *w, bool ok, sfe_error *error);

#endif
