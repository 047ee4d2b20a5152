/* Reads a corpus in any of the layouts that docs/corpora.md lists. Nothing here writes into one. */
#pragma once

#include "model/corpus/corpus.h"
#include "model/corpus/file_kinds.h"

/* Fills a zeroed corpus, which the caller frees whatever the outcome. It has at least one
 * utterance; one recording makes a corpus of one. A bad line or folder is skipped. */
bool sfe_corpus_read(sfe_corpus *corpus, const char *path, sfe_corpus_options options,
                     sfe_error *error);

/* The same for NULL-terminated paths of recordings, as if they were a list. */
bool sfe_corpus_of_files(sfe_corpus *corpus, char *const *paths, sfe_corpus_options options,
                         sfe_error *error);
