/* What a path names: audio, or some kind of corpus. Safe on any thread. */
#pragma once

#include "common/text.h"

#include <stdint.h>

/* The length of a path without its audio extensions (X.WAV.wav has two); 0 if it has none. */
size_t sfe_audio_stem(const char *path);

/* The length of the longest folder, within `length` bytes of `a`, that `b` also starts with. */
size_t sfe_common_folder(const char *a, size_t length, const char *b);

/* The file in list:FILE; or NULL. */
const char *sfe_list_path(const char *path);

/* The file in scp:FILE, or in the same with Kaldi's hints, such as scp,p:FILE; or NULL. */
const char *sfe_script_path(const char *path);

/* Cuts the offset off FILE:OFFSET, and returns it; or 0, if a file has that very name. */
int64_t sfe_cut_offset(char *path);

/* Whether `path` names a corpus (a folder, list:FILE, scp:FILE, or a file with the extension of a
 * list or a table) rather than one recording. What a file holds plays no part. */
bool sfe_is_corpus(const char *path);
