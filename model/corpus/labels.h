/* Labelled segments of one recording: TIMIT's .PHN, Festival's and HTK's .lab, or a Praat TextGrid.
 * Any number of threads may read them. */
#ifndef SFE_MODEL_CORPUS_LABELS_H
#define SFE_MODEL_CORPUS_LABELS_H

#include "common/lines.h"
#include "common/monitor.h"
#include "dsp/segment_pool.h"
#include "model/corpus/corpus.h"

typedef struct {
    const char *name; /* empty if the file gives only times */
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

/* Each fills zeroed labels, which the caller frees whatever the outcome. */

/* From that file. A .PHN counts samples at the rate of the utterance's file or, where that cannot
 * be known, at 16 kHz. */
bool sfe_labels_read(sfe_labels *labels, const char *path, const sfe_utterance *utterance,
                     sfe_error *error);

/* From the file named after the utterance or its recording in `folder`, which may be NULL; or else
 * after its audio, beside it or in a sister folder called lab. With none, `path` stays NULL. */
bool sfe_labels_find(sfe_labels *labels, const sfe_utterance *utterance, const char *folder,
                     sfe_error *error);

void sfe_labels_free(sfe_labels *labels);

/* sfe_segment_pool_finish, naming the label file if that is at fault, and warning if it looks
 * wrong. */
bool sfe_labels_finish_pool(const sfe_labels *labels, sfe_segment_pool *pool,
                            const sfe_monitor *monitor, sfe_error *error);

/* For the parsers: checks a segment at the file's current line, and adds it. `name` is borrowed. */
bool sfe_labels_add(sfe_labels *labels, double start, double end, const char *name,
                    sfe_error *error);
bool sfe_parse_columns(sfe_labels *labels, double sample_rate, sfe_error *error);
bool sfe_parse_textgrid(sfe_labels *labels, sfe_error *error);

#endif
