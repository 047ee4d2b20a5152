/* The labelled segments of one recording.
 * Any number of threads may read them. */
#ifndef SFE_MODEL_CORPUS_LABELS_LABELS_H
#define SFE_MODEL_CORPUS_LABELS_LABELS_H

#include "common/lines.h"
#include "dsp/segment_pool.h"

typedef struct {
    const char *name;  /* empty if the file gives only times */
    const char *given; /* as the file has it, where a dataset has folded the name */
    size_t line;
} sfe_label;

/* All zero is empty. Segments are in order of start. */
typedef struct {
    char *path;
    size_t count;
    sfe_segment *segments;
    sfe_label *labels;
    sfe_lines file;
    sfe_buffer segment_storage, label_storage;
} sfe_labels;

void sfe_labels_free(sfe_labels *labels);

/* For the parsers: checks a segment at the file's current line, and adds it. `name` is borrowed. */
bool sfe_labels_add(sfe_labels *labels, double start, double end, const char *name,
                    sfe_error *error);

#endif
