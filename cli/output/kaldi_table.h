/* A Kaldi archive and its script file, which are replaced as a pair. */
#pragma once

#include "cli/output/ordered_output.h"

/* Writes the script file, in which the archive is called `name`, and does guard_commit for both. */
bool kaldi_table_commit(ordered_output *archive, const char *name, sfe_output *script,
                        sfe_error *error);
