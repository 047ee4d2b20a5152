/* Finds the files that may hold a recording's labels. They have its base name, and lie under the
 * folder that the user named, or beside the audio, or in a sister of its folder. Any number of
 * threads may share a search. */
#pragma once

#include "model/corpus/corpus.h"
#include "model/corpus/labels/label_names.h"

typedef struct sfe_label_search sfe_label_search;

/* `root` is the folder that the user named for labels, or NULL. The corpus may be empty. */
sfe_label_search *sfe_label_search_open(const char *root, const sfe_corpus *corpus,
                                        sfe_error *error);
void sfe_label_search_close(sfe_label_search *search);

typedef struct {
    char path[PATH_MAX];
    int distance;        /* files in two folders at the same distance are a tie */
    bool is_for_segment; /* it is named after a Kaldi segment, not after the whole recording */
} sfe_label_candidate;

/* Appends the candidates to `found`, nearest first. Guesses count only under the root, and there
 * they come after the other files. */
bool sfe_label_search_list(sfe_label_search *search, const sfe_utterance *utterance,
                           sfe_buffer *found, sfe_error *error);

/* False if labels under that path or key may be for another recording with this base name. */
bool sfe_label_search_fits(const sfe_label_search *search, const sfe_utterance *utterance,
                           const char *path);
