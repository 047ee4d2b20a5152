/* The reader of each layout, which adds to a corpus. */
#pragma once

#include "common/lines.h"
#include "model/corpus/corpus.h"

bool sfe_read_list(sfe_corpus *corpus, sfe_lines *lines, const sfe_monitor *monitor,
                   sfe_error *error);
bool sfe_read_table(sfe_corpus *corpus, sfe_lines *lines, const sfe_monitor *monitor,
                    sfe_error *error);
bool sfe_read_files(sfe_corpus *corpus, char *const *paths, const sfe_monitor *monitor,
                    sfe_error *error);
bool sfe_read_tree(sfe_corpus *corpus, const char *root, const sfe_monitor *monitor,
                   sfe_error *error);
bool sfe_read_single(sfe_corpus *corpus, const char *path, sfe_error *error);

/* `folder`, if not NULL, may also hold segments and utt2spk. */
bool sfe_read_kaldi(sfe_corpus *corpus, const char *scp, const char *folder,
                    sfe_corpus_options options, sfe_error *error);

/* Visits each file under the root that is not hidden, until a visit fails. */
typedef bool sfe_file_visitor(void *user, const char *path, sfe_error *error);
bool sfe_walk_tree(const char *root, sfe_file_visitor *visitor, void *user,
                   const sfe_monitor *monitor, sfe_error *error);
