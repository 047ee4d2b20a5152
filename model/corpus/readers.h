/* The reader of each layout, which adds to a corpus. */
#pragma once

#include "model/corpus/corpus.h"

bool sfe_read_tree(sfe_corpus *corpus, const char *root, const sfe_monitor *monitor,
                   sfe_error *error);
bool sfe_read_list(sfe_corpus *corpus, const char *path, const sfe_monitor *monitor,
                   sfe_error *error);
bool sfe_read_files(sfe_corpus *corpus, char *const *paths, const sfe_monitor *monitor,
                    sfe_error *error);
bool sfe_read_single(sfe_corpus *corpus, const char *path, sfe_error *error);

/* `folder`, if not NULL, may also hold segments and utt2spk. */
bool sfe_read_kaldi(sfe_corpus *corpus, const char *scp, const char *folder,
                    sfe_corpus_options options, sfe_error *error);

/* Adds each file under the root whose name has a stem, as sfe_add_file does. */
bool sfe_list_tree(sfe_corpus *files, const char *root, size_t (*stem)(const char *name),
                   const sfe_monitor *monitor, sfe_error *error);

/* For a tree or a list. `below` is the end of the path, from which the key is made. */
bool sfe_add_file(sfe_corpus *files, const char *path, const char *below, sfe_error *error);

/* Sorts such files into the corpus. Of several paths to one file, one with labels beside it counts,
 * or else the first. */
bool sfe_sort_files_into(sfe_corpus *corpus, const sfe_corpus *files, const sfe_monitor *monitor,
                         sfe_error *error);
