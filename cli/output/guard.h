/* The one place that decides whether a path may be written. A command names its inputs before it
 * starts any thread, and then opens and commits every output here. */
#pragma once

#include "common/files.h"
#include "model/corpus/corpus.h"

typedef enum { WRITES_DATA, WRITES_LABELS } output_kind;

/* Adds an input. NULL is nothing, "-" is standard input, and FILE:OFFSET is that file. */
void guard_input(const char *path);

/* Makes inputs of the corpus's lists and its audio. */
void guard_corpus(const sfe_corpus *corpus, const char *path);

/* Exits, as for wrong usage, if the path is one of those inputs. NULL is nothing. */
void guard_require(const char *path);

/* sfe_output_open, unless that would destroy an input, any recording, or a label file where labels
 * are not what is written. */
bool guard_open(sfe_output *output, const char *path, output_kind kind, sfe_error *error);

/* sfe_output_commit; but if the input was cut short, partial_keep and a failure. */
bool guard_commit(sfe_output *output, sfe_error *error);
