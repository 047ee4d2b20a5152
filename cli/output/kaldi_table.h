/* Writes a Kaldi archive, and perhaps its script file. Several threads may fill entries at once;
 * they reach the archive in order of index. */
#pragma once

#include "cli/output/matrix_writer.h"

typedef struct {
    const char *archive, *script; /* `script` may be NULL */
    const file_format *format;
} kaldi_table_paths;

/* Whether `text` is a Kaldi write specifier, such as ark,scp:A,B. If so, it is cut up into `paths`.
 * Exits if it is one that cannot be honoured. */
bool kaldi_table_parse(char *text, kaldi_table_paths *paths);

/* Fails with SFE_E_DATA if Kaldi could not read this key back. */
bool kaldi_table_check_key(const char *key, sfe_error *error);

typedef struct kaldi_table kaldi_table;

kaldi_table *kaldi_table_open(const kaldi_table_paths *paths, size_t threads, sfe_error *error);

/* Keeps the files only if `ok`, and returns whether it did. NULL is allowed. */
bool kaldi_table_close(kaldi_table *t, bool ok, sfe_error *error);

/* Every index, from 0, must be begun and then ended, with none left out. Beginning waits while the
 * entry is too far ahead of those written. The key must last until the table is closed.
 * A failure of either is the table's, and final. */
matrix_writer *kaldi_table_begin(kaldi_table *t, size_t index, const char *key, sfe_error *error);
bool kaldi_table_end(kaldi_table *t, size_t index, bool keep, sfe_error *error);
