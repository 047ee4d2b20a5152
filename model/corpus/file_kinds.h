/* What a path names: audio, or some kind of corpus. Safe on any thread. */
#ifndef SFE_MODEL_CORPUS_FILE_KINDS_H
#define SFE_MODEL_CORPUS_FILE_KINDS_H

#include "common/text.h"

/* The length of a path without its audio extensions (X.WAV.wav has two); 0 if it has none. */
size_t sfe_audio_stem(const char *path);

/* The file in scp:FILE, or in the same with Kaldi's hints, such as scp,p:FILE; or NULL. */
const char *sfe_script_path(const char *path);

/* Whether `path` names a corpus (a folder, a list or scp:FILE) rather than one recording. */
bool sfe_is_corpus(const char *path);

#endif
