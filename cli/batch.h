/* Computes features in this process, for one recording or for a corpus. */
#pragma once

#include "cli/output/destination.h"
#include "model/corpus/extraction.h"
#include "model/corpus/labels/label_source.h"

typedef struct {
    sfe_extraction extraction;
    sfe_label_options labels; /* with no path for frames */
    sfe_label_source *source; /* of a corpus's labels; NULL for one recording */
    destination *output;

    /* For a corpus: */
    size_t jobs;
    size_t shard, shard_count; /* from 0 */
} batch;

/* Fills zeroed labels, which the caller frees whatever the outcome. Having none is a failure. */
bool batch_find_labels(const batch *b, const sfe_utterance *utterance, sfe_labels *labels,
                       sfe_error *error);

/* The part of the corpus that is the batch's. */
const sfe_utterance *batch_shard(const batch *b, const sfe_corpus *corpus, size_t *count);

bool batch_run_recording(batch *b, const char *path, sfe_error *error);

/* Names and skips each utterance that is at fault, and then fails, with the rest written. */
bool batch_run_corpus(batch *b, const sfe_corpus *corpus, sfe_error *error);
