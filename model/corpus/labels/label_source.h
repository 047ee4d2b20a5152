/* Gives each utterance its labels. A file that serves many is read once. Any number of threads may
 * share a source. */
#pragma once

#include "model/corpus/corpus.h"
#include "model/corpus/labels/labels.h"

/* The strings are borrowed, and either may be NULL. */
typedef struct {
    const char *path; /* a folder to search first, or one file for every utterance */
    const char *tier; /* of a TextGrid */
    bool
        skips_words; /* A TextGrid of words or sentences is a transcript, and so gives no labels. */
} sfe_label_options;

typedef struct sfe_label_source sfe_label_source;

/* Fails if the options name a file that has no keys, or cannot be read. The corpus must outlive the
 * source. */
sfe_label_source *sfe_label_source_open(sfe_label_options options, const sfe_corpus *corpus,
                                        const sfe_monitor *monitor, sfe_error *error);
void sfe_label_source_close(sfe_label_source *source);

/* Fills zeroed labels, which the caller frees whatever the outcome. If there are none, their `path`
 * stays NULL. */
bool sfe_label_source_find(sfe_label_source *source, const sfe_utterance *utterance,
                           sfe_labels *labels, sfe_error *error);

/* The same for one recording on its own. A file that the options name must have its labels. */
bool sfe_labels_of_recording(sfe_labels *labels, sfe_label_options options,
                             const sfe_utterance *recording, const sfe_monitor *monitor,
                             sfe_error *error);

/* For an utterance that has no labels: says what was sought, and where. It is false. */
bool sfe_fail_no_labels(sfe_label_options options, const sfe_utterance *utterance,
                        sfe_error *error);

/* The rate, in Hz, at which a .phn counts samples: the file's or, where that cannot be known,
 * 16 kHz. */
double sfe_labels_sample_rate(const sfe_utterance *utterance);
