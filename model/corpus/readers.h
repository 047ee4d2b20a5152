/* The readers of each layout, and what they share. For use inside this folder. */
#ifndef SFE_MODEL_CORPUS_READERS_H
#define SFE_MODEL_CORPUS_READERS_H

#include "model/corpus/corpus.h"

/* Adds a copy of the utterance and of its strings. */
bool sfe_corpus_add(sfe_corpus *corpus, const sfe_utterance *utterance, sfe_error *error);

/* The length of a path without its audio extensions (X.WAV.wav has two); 0 if it has none. */
size_t sfe_audio_stem(const char *path);

bool sfe_read_tree(sfe_corpus *corpus, const char *root, sfe_error *error);
bool sfe_read_list(sfe_corpus *corpus, const char *path, sfe_error *error);
bool sfe_read_single(sfe_corpus *corpus, const char *path, sfe_error *error);

/* `folder`, if not NULL, may also hold segments and utt2spk. */
bool sfe_read_kaldi(sfe_corpus *corpus, const char *scp, const char *folder, bool allow_commands,
                    sfe_error *error);

#endif
