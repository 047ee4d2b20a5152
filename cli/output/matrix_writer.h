/* One matrix on its way into an output. Its row count comes first but is known last, so the rows
 * either are written at once and the header is rewritten, or are held until the end. One thread at
 * a time. */
#pragma once

#include "cli/output/format.h"
#include "common/files.h"
#include "common/sink.h"

/* All zero is ready to begin. One that begins again reuses its memory. */
typedef struct {
    const file_format *format;
    matrix_shape shape;
    sfe_output *direct; /* NULL while the rows are held */
    off_t start;        /* of the header, in `direct` */
    sfe_buffer bytes;   /* rows that are encoded and not yet written */
    FILE *spool;        /* takes held rows that are too many for memory */
    uint64_t size;      /* bytes so far; in the end, with the header and trailer */
    bool failed;        /* the sink has failed, so the fault does not lie with the input */
} matrix_writer;

/* The rows go to `direct`, which must be seekable if the format counts them; NULL holds them. */
bool matrix_writer_begin(matrix_writer *w, const file_format *format, sfe_output *direct,
                         sfe_error *error);
sfe_sink matrix_writer_sink(matrix_writer *w);

/* Writes all that `output` still lacks. If the sink has failed, the matrix has the earlier rows. */
bool matrix_writer_finish(matrix_writer *w, sfe_output *output, sfe_error *error);

void matrix_writer_free(matrix_writer *w);
