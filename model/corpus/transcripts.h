/* Finds what is said in each utterance, in the places that docs/corpora.md lists. */
#pragma once

#include "model/corpus/corpus.h"

/* Gives each utterance that has a transcript its `text`: UTF-8, on one line, and never empty.
 * `path`, unless NULL, is a file or a folder whose transcripts come before the corpus's own. One
 * that cannot be read is skipped, and leaves NULL. No other thread may be using the corpus. */
bool sfe_transcripts_find(sfe_corpus *corpus, const char *path, const sfe_monitor *monitor,
                          sfe_error *error);

/* Whether any of a few utterances, spread over the corpus, has a transcript. It reports nothing. */
bool sfe_has_transcripts(const sfe_corpus *corpus);
