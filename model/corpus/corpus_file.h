/* Reads a corpus in any of the layouts that docs/corpora.md lists. Nothing here writes into one. */
#ifndef SFE_MODEL_CORPUS_CORPUS_FILE_H
#define SFE_MODEL_CORPUS_CORPUS_FILE_H

#include "model/corpus/corpus.h"
#include "model/corpus/file_kinds.h"

/* Fills a zeroed corpus, which the caller frees whatever the outcome. It has at least one
 * utterance; one recording makes a corpus of one. */
bool sfe_corpus_read(sfe_corpus *corpus, const char *path, bool allow_commands, sfe_error *error);

/* Fails if writing `output`, which may be NULL, would destroy a file of the corpus read from
 * `path`. */
bool sfe_corpus_protect(const sfe_corpus *corpus, const char *path, const char *output,
                        sfe_error *error);

#endif
