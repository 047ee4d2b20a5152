#include "cli/dictionaries.h"

#include "cli/console.h"
#include "cli/output/guard.h"

option dictionary_option(string_list *sources, const char *default_value) {
    return (option){"dictionary", "FILE",
                    "pronunciations: a file, " SFE_CMU " for the CMU dictionary, or " SFE_LETTERS
                    " for each word's own; may be repeated",
                    default_value, .list = sources};
}

sfe_dictionary *load_dictionary(const string_list *sources, sfe_error *error) {
    static const char *const usual[] = {SFE_CMU, NULL};
    const char *const *names = sources->count > 0 ? sources->items : usual;
    for (size_t i = 0; names[i]; i++)
        guard_input(sfe_dictionary_path(names[i]));
    return sfe_dictionary_load(names, &console, error);
}

bool load_lexicon(sfe_lexicon *lexicon, sfe_dictionary **dictionary, const string_list *sources,
                  const sfe_head *head, sfe_error *error) {
    *dictionary = load_dictionary(sources, error);
    if (!*dictionary)
        return false;
    if (sources->count > 0)
        return sfe_lexicon_init(lexicon, *dictionary, head->names, head->phones, &console, error);
    const sfe_monitor quiet = {0};
    const bool ok =
        sfe_lexicon_init(lexicon, *dictionary, head->names, head->phones, &quiet, error);
    if (2 * lexicon->left_out > (*dictionary)->entry_count)
        return sfe_fail(error, SFE_E_OPTION,
                        "the model's phones are not the CMU dictionary's; give --dictionary FILE, "
                        "or --dictionary " SFE_LETTERS " if they are letters");
    return ok;
}
