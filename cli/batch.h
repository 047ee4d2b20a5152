/* Writes what is computed from one recording, or from each of a corpus, to a destination. */
#pragma once

#include "cli/output/ordered_output.h"

/* The caller sets the first four members, and zeroes the rest. */
typedef struct {
    destination to;
    size_t jobs;
    /* Adds an utterance's rows or labels. It is called from several threads at once. */
    bool (*produce)(void *user, const sfe_utterance *utterance, writer *w, sfe_error *error);
    void *user;

    ordered_output table;
    sfe_output script;
} output_batch;

/* Opens the batch, writes the recording, and closes it. See partial.h for live audio. */
bool batch_run_recording(output_batch *b, const sfe_utterance *recording, sfe_error *error);

/* A corpus is opened apart, so that a bad output is found before any long preparation. The caller
 * closes the batch whatever the outcome, which discards a table that is not complete. Opening
 * also sets the thresholds of the whole process's heap. */
bool batch_open(output_batch *b, sfe_error *error);
void batch_close(output_batch *b);

/* Names and skips each utterance that is at fault, and then fails, with the rest written. */
bool batch_run_corpus(output_batch *b, const sfe_utterance *utterances, size_t count,
                      sfe_error *error);
