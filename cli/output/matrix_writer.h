/* One matrix on its way into an output. Its row count comes first but is known last, so the rows
 * either go straight through and the head is mended, or are held until the end. One thread at a
 * time. */
#ifndef SFE_CLI_OUTPUT_MATRIX_WRITER_H
#define SFE_CLI_OUTPUT_MATRIX_WRITER_H

#include "cli/output/format.h"
#include "common/files.h"
#include "common/sink.h"

/* All zero is ready to begin. A record that begins again reuses its memory. */
typedef struct {
    matrix_info matrix;
    sfe_output *direct; /* NULL while the rows are held */
    off_t start;        /* of the head, in `direct` */
    sfe_buffer bytes;   /* rows that are encoded and not yet written */
    FILE *spool;        /* takes held rows that are too many for memory */
    uint64_t size;      /* bytes so far; in the end, with the head and tail */
    bool failed;        /* the sink has failed, so the fault does not lie with the input */
} matrix_writer;

/* The rows go to `direct`, which must be seekable if the format counts them; NULL holds them. */
bool matrix_writer_begin(matrix_writer *r, file_format format, sfe_output *direct,
                         sfe_error *error);
sfe_sink matrix_writer_sink(matrix_writer *r);

/* Writes all that `output` still lacks. */
bool matrix_writer_finish(matrix_writer *r, sfe_output *output, sfe_error *error);

void matrix_writer_free(matrix_writer *r);

#endif
