/* Keeps what `phones` guesses apart from the labels that a corpus has. */
#pragma once

#include "cli/output/writer.h"

/* Makes the label files that the corpus would read into inputs, which the guard keeps. If the
 * output is a `folder`, fails where a new file would lie beside such a file or its audio. */
bool guesses_check_place(const sfe_corpus *corpus, const char *folder, sfe_error *error);

/* Before a file that the writer holds is committed: stamps it as a guess, and moves aside an older
 * file there that is not one. The writer must not be written again. */
bool guesses_make_way(const char *path, writer *w, sfe_error *error);
