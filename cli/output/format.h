/* The bytes of one matrix in each file format: a head, the rows, and a tail. */
#ifndef SFE_CLI_OUTPUT_FORMAT_H
#define SFE_CLI_OUTPUT_FORMAT_H

#include "common/buffer.h"

typedef enum {
    FORMAT_NPY,
    FORMAT_CSV,
    FORMAT_RAW,
    FORMAT_HTK,
    FORMAT_KALDI,
    FORMAT_KALDI_TEXT
} file_format;

enum { MAX_HEADER_BYTES = 128 };

typedef struct {
    file_format format;
    size_t width;
    uint64_t rows;
    double row_seconds; /* from one row to the next; only HTK records it */
} matrix_info;

/* Whether the head holds the row count. Its size never depends on that. */
bool format_counts_rows(file_format format);

/* Whether rows are the floats just as they lie in memory. */
bool format_is_native(file_format format);

/* Fails with SFE_E_LIMIT if the format cannot hold a matrix of this size. */
bool format_check(const matrix_info *matrix, sfe_error *error);

/* Returns the size. */
size_t format_header(const matrix_info *matrix, char header[static MAX_HEADER_BYTES]);

bool format_append_rows(const matrix_info *matrix, const float *rows, size_t count,
                        sfe_buffer *bytes, sfe_error *error);

const char *format_trailer(const matrix_info *matrix);

#endif
