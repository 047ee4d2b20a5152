/* The rule that finds a recording's label file: the nearest with its base name, unless that could
 * be another recording's. docs/corpora.md states it. Any number of threads may share a search. */
#ifndef SFE_MODEL_CORPUS_LABELS_LABEL_PATHS_H
#define SFE_MODEL_CORPUS_LABELS_LABEL_PATHS_H

#include "model/corpus/corpus.h"
#include "model/corpus/labels/label_folder.h"

typedef struct sfe_label_search sfe_label_search;

/* `root` is the folder that the user named for labels, or NULL. The corpus, which may be empty,
 * must outlive the search. */
sfe_label_search *sfe_label_search_open(const char *root, const sfe_corpus *corpus,
                                        sfe_error *error);
void sfe_label_search_close(sfe_label_search *search);

/* In the order in which they are tried. */
typedef enum {
    SFE_SEGMENT_UNDER_ROOT, /* a Kaldi segment's own labels; the rest are its whole recording's */
    SFE_UNDER_ROOT,
    SFE_BESIDE_AUDIO,
    SFE_IN_LAB,
    SFE_IN_OTHER_SISTER,
    SFE_LABEL_PLACES
} sfe_label_place;

/* Leaves the file in `path`, or "" if the place has none. A tie is a failure. */
bool sfe_label_search_find(sfe_label_search *search, const sfe_utterance *utterance,
                           sfe_label_place place, char path[PATH_MAX], sfe_error *error);

/* sfe_folder_kind_of, as it was when the search first looked. */
sfe_folder_kind sfe_label_search_kind(sfe_label_search *search, const char *folder);

#endif
