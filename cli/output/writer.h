/* One recording's rows or labels on their way into an output. A header comes first but is often
 * known last, so the body either is written at once and the header is rewritten, or is held until
 * the end. One thread at a time. */
#pragma once

#include "cli/output/format.h"
#include "common/files.h"
#include "common/sink.h"
#include "model/corpus/corpus.h"

/* All zero is ready to begin. One that begins again reuses its memory. */
typedef struct {
    const file_format *format;
    summary about;           /* A producer sets the members that the writer cannot know. */
    sfe_output *direct;      /* NULL while the body is held */
    off_t start;             /* of the header, in `direct` */
    sfe_buffer header, body; /* encoded; held labels stay here whole, even after writer_write */
    int spool;               /* if above 0, a file for held rows that are too many for memory */
    uint64_t passed_on;      /* bytes of the body that have gone to `direct` or the spool */
    bool has_failed;         /* The output has failed, so the fault does not lie with the input. */
} writer;

/* The body goes to `direct` at once if the format and that output allow it; NULL holds it. The
 * utterance must outlive the writing. */
bool writer_begin(writer *w, const file_format *format, const sfe_utterance *utterance,
                  sfe_output *direct, sfe_error *error);

/* Each adds all that it is given or nothing, so that the writer can end even after a failure. */
sfe_sink writer_sink(writer *w);
bool writer_add_label(writer *w, label next, sfe_error *error);

/* Makes the labels so far into a tier, in a format that has them. Phones must follow. */
bool writer_end_tier(writer *w, const char *name, double end, sfe_error *error);

/* Makes the final header and the trailer. */
bool writer_end(writer *w, sfe_error *error);

/* After the end, writes all that the output still lacks. */
bool writer_write(writer *w, sfe_output *output, sfe_error *error);

void writer_free(writer *w);
