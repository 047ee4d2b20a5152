/* Finds and reads the label file of a recording. Safe on any thread. */
#ifndef SFE_MODEL_CORPUS_LABELS_LABEL_FILE_H
#define SFE_MODEL_CORPUS_LABELS_LABEL_FILE_H

#include "common/monitor.h"
#include "model/corpus/corpus.h"
#include "model/corpus/labels/labels.h"

/* The rate, in Hz, at which a .PHN counts samples: the file's or, where that cannot be known, 16
 * kHz. */
double sfe_labels_sample_rate(const sfe_utterance *utterance);

/* Each fills zeroed labels, which the caller frees whatever the outcome. */

/* From that file. */
bool sfe_labels_read(sfe_labels *labels, const char *path, const sfe_utterance *utterance,
                     sfe_error *error);

/* From the file named after the utterance or its recording in `folder`, which may be NULL; or else
 * after its audio, beside it or in a sister folder called lab. With none, `path` stays NULL. */
bool sfe_labels_find(sfe_labels *labels, const sfe_utterance *utterance, const char *folder,
                     sfe_error *error);

/* From that file or, if `path` is NULL, from the one beside the audio if there is one. */
bool sfe_labels_read_or_find(sfe_labels *labels, const char *path, const sfe_utterance *utterance,
                             sfe_error *error);

/* Fails with SFE_E_DATA if the labels end well after `seconds` of frames, and warns if they end
 * suspiciously early. */
bool sfe_labels_check_length(const sfe_labels *labels, double seconds, const sfe_monitor *monitor,
                             sfe_error *error);

/* That check, and then sfe_segment_pool_finish. */
bool sfe_labels_finish_pool(const sfe_labels *labels, sfe_segment_pool *pool,
                            const sfe_monitor *monitor, sfe_error *error);

#endif
