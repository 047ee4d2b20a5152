/* Writes labels for one recording, or for each of a corpus. */
#pragma once

#include "cli/output/guard.h"
#include "cli/output/label_writer.h"

typedef struct {
    const char *output;
    bool is_folder; /* with a file for each key; or else one file for them all */
    const label_format *format;
    output_kind kind;
    size_t jobs;
    /* Adds an utterance's labels. It is called from several threads at once. */
    bool (*produce)(void *user, const sfe_utterance *utterance, label_writer *w, sfe_error *error);
    void *user;
} label_batch;

/* Each label is written as soon as it is added. */
bool label_batch_run_recording(const label_batch *b, const sfe_utterance *recording,
                               sfe_error *error);

/* Names and skips each utterance that is at fault, and then fails, with the rest written. */
bool label_batch_run_corpus(const label_batch *b, const sfe_utterance *utterances, size_t count,
                            sfe_error *error);
