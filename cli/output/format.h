/* The bytes of one matrix in a file format: a header, the rows and a trailer. To add a format,
 * define its format_NAME in a file of formats/, and give it a row in FILE_FORMATS. */
#pragma once

#include "common/buffer.h"

/* Those that --format and a file's extension can name. */
#define FILE_FORMATS(row) row(npy) row(csv) row(raw) row(htk)

enum { MAX_HEADER_BYTES = 128, MAX_EXTENSIONS = 3 };

typedef struct {
    size_t width;
    uint64_t rows;
    double row_seconds; /* from one row to the next */
} matrix_shape;

/* Any of the functions may be NULL. */
typedef struct {
    const char *extensions[MAX_EXTENSIONS]; /* with the dot; the first is the one written */
    bool is_text;
    bool counts_rows; /* in its header, whose size must not depend on that */

    /* Fails with SFE_E_LIMIT if the format cannot hold such a matrix. */
    bool (*check)(const matrix_shape *shape, sfe_error *error);
    /* Returns the size. */
    size_t (*header)(const matrix_shape *shape, char *header);
    /* Without it, rows are the floats just as they lie in memory. */
    bool (*append_row)(const float *row, size_t width, sfe_buffer *bytes, sfe_error *error);
    const char *trailer; /* may be NULL */
} file_format;

#define DECLARE_FORMAT(name) extern const file_format format_##name;
FILE_FORMATS(DECLARE_FORMAT)

/* What --dtype float16 makes of two of those. */
extern const file_format format_npy_float16, format_raw_float16;

/* The matrices of a Kaldi archive. */
extern const file_format format_kaldi, format_kaldi_text;

/* For text formats: appends `before`, the values with `separator` between them, and `after`. */
bool append_text_row(const float *row, size_t width, const char *before, char separator,
                     const char *after, sfe_buffer *bytes, sfe_error *error);

/* A `check` for formats that count rows in 31 bits. */
bool check_row_count(const matrix_shape *shape, sfe_error *error);
