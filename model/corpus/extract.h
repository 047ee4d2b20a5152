/* Runs a whole utterance through a feature stream. Safe on any thread. */
#ifndef SFE_MODEL_CORPUS_EXTRACT_H
#define SFE_MODEL_CORPUS_EXTRACT_H

#include "common/monitor.h"
#include "common/sink.h"
#include "model/corpus/corpus.h"
#include "model/corpus/labels.h"
#include "model/stream.h"

/* Warnings and errors about the audio name it; the sink's own errors pass as they are. */
bool sfe_extract(const sfe_model *model, const sfe_options *options, const sfe_utterance *utterance,
                 sfe_sink sink, const sfe_monitor *monitor, sfe_error *error);

/* The same, but the sink takes one pooled vector for each label. */
bool sfe_extract_segments(const sfe_model *model, const sfe_options *options,
                          const sfe_utterance *utterance, const sfe_labels *labels, sfe_sink sink,
                          const sfe_monitor *monitor, sfe_error *error);

/* For a model with speaker CMVN: the statistics of each speaker, by index, which the caller frees;
 * or NULL. A recording that cannot be read is left out, to be reported when it is extracted. */
sfe_cmvn_stats *sfe_measure_speakers(const sfe_model *model, const sfe_options *options,
                                     const sfe_corpus *corpus, size_t threads,
                                     const sfe_monitor *monitor, sfe_error *error);

#endif
