/* The option --dictionary. */
#pragma once

#include "cli/arguments.h"
#include "model/align/lexicon.h"

/* `default_value` is for the help, and may be NULL. */
option dictionary_option(string_list *sources, const char *default_value);

/* Loads what the option named, or else the CMU dictionary, and gives its files to the guard. */
sfe_dictionary *load_dictionary(const string_list *sources, sfe_error *error);

/* The same, in the phones of a model's head. The caller frees `*dictionary` whatever the outcome.
 */
bool load_lexicon(sfe_lexicon *lexicon, sfe_dictionary **dictionary, const string_list *sources,
                  const sfe_head *head, sfe_error *error);
