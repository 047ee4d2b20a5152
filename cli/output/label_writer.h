/* One recording's labels on their way into an output. One thread at a time. */
#pragma once

#include "cli/arguments.h"
#include "cli/output/label_format.h"
#include "common/files.h"
#include "model/corpus/corpus.h"

option label_format_option(int *format);

/* The format that --format chose or, if that is negative, that the path's extension stands for; or
 * NULL. */
const label_format *label_format_for(const char *path, int choice);

typedef struct {
    const label_format *format;
    label_file file;
    sfe_output *direct; /* if set, takes each label at once, where the format allows it */
} label_writer;

/* The caller frees it. The utterance must outlive it. */
label_writer label_writer_make(const label_format *format, const sfe_utterance *utterance,
                               sfe_output *direct);
void label_writer_free(label_writer *w);

bool label_writer_add(label_writer *w, label next, sfe_error *error);

/* After the last label: leaves in the file's bytes all that the output still lacks. */
bool label_writer_end(label_writer *w, sfe_error *error);
bool label_writer_flush(label_writer *w, sfe_output *output, sfe_error *error);
