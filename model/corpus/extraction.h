/* The features of a corpus's utterances, with the first pass that speaker CMVN needs. */
#pragma once

#include "model/corpus/extract.h"
#include "model/corpus/labels/label_source.h"

/* Once its speakers are measured, any number of threads may run it. */
typedef struct {
    const sfe_model *model;
    sfe_options options;
    const sfe_monitor *monitor;
    sfe_model *own_model;     /* NULL unless sfe_extraction_prepare has replaced `model` with it */
    sfe_cmvn_stats *speakers; /* by index; NULL unless they had to be measured */
} sfe_extraction;

/* Whether the model has speaker CMVN, and the options use it but bring no statistics. */
bool sfe_extraction_needs_speakers(const sfe_extraction *extraction);

/* Measures the speakers, if that is needed: those that `is_wanted` marks, or all if it is NULL. A
 * recording that cannot be read is left out, to be reported when it is run. */
bool sfe_extraction_measure(sfe_extraction *extraction, const sfe_corpus *corpus,
                            const bool *is_wanted, size_t threads, sfe_error *error);

/* The same for one recording, which is its own speaker. */
bool sfe_extraction_measure_one(sfe_extraction *extraction, const sfe_utterance *recording,
                                sfe_error *error);

bool sfe_extraction_run(const sfe_extraction *extraction, const sfe_utterance *utterance,
                        sfe_extract_sinks sinks, sfe_error *error);

/* The sink takes one pooled vector for each label. */
bool sfe_extraction_pool(const sfe_extraction *extraction, const sfe_utterance *utterance,
                         const sfe_labels *labels, sfe_sink sink, sfe_error *error);

/* Does once what would be done for each utterance: fails if the options do not suit the model, and
 * makes the front end that they choose. */
bool sfe_extraction_prepare(sfe_extraction *extraction, sfe_error *error);

void sfe_extraction_free(sfe_extraction *extraction);
