/* Keeps the labels that `phones` writes to a folder apart from a corpus's own. */
#ifndef SFE_CLI_OUTPUT_GUESSES_H
#define SFE_CLI_OUTPUT_GUESSES_H

#include "cli/output/guard.h"

/* Call it before any work, and before any thread starts. It fails, with nothing written, if the
 * file of some key would replace or hide labels, or be mixed with them. Otherwise it marks each
 * folder that will hold only guesses, so that the search for labels passes over it. */
bool guesses_claim(const char *folder, const char *extension, const sfe_corpus *corpus,
                   sfe_error *error);

#endif
