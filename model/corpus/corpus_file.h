/* Reads a corpus in any of the layouts that docs/corpora.md lists. Nothing here writes into one. */
#pragma once

#include "model/corpus/corpus.h"
#include "model/corpus/file_kinds.h"

/* Fills a zeroed corpus, which the caller frees whatever the outcome. The NULL-terminated paths are
 * those of one corpus, or of one or more recordings. A bad line or folder is skipped, but it fails
 * if no utterance is left. */
bool sfe_corpus_read(sfe_corpus *corpus, char *const *paths, sfe_corpus_options options,
                     sfe_error *error);
