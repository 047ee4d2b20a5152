/* The reader of each layout, which adds to a corpus. */
#ifndef SFE_MODEL_CORPUS_READERS_H
#define SFE_MODEL_CORPUS_READERS_H

#include "model/corpus/corpus.h"

bool sfe_read_tree(sfe_corpus *corpus, const char *root, sfe_error *error);
bool sfe_read_list(sfe_corpus *corpus, const char *path, sfe_error *error);
bool sfe_read_single(sfe_corpus *corpus, const char *path, sfe_error *error);

/* `folder`, if not NULL, may also hold segments and utt2spk. */
bool sfe_read_kaldi(sfe_corpus *corpus, const char *scp, const char *folder, bool allow_commands,
                    sfe_error *error);

#endif
