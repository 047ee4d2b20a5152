#include "model/align/lexicon.h"

#include "model/corpus/phone_match.h"

#include <string.h>
#include <utf8proc.h>

enum { MAX_WARNINGS = 5 };

/* Each file is matched alone, since one may write in capitals and another not. */
static void match_symbols(sfe_lexicon *lexicon) {
    const sfe_dictionary *d = lexicon->dictionary;
    sfe_head names = {.phones = lexicon->phones, .silence = lexicon->silence};
    size_t matches[SFE_MAX_SYMBOLS];
    memcpy(names.names, lexicon->names, sizeof names.names);
    for (size_t first = 0, stop = 1; first < d->symbol_count; first = stop++) {
        while (stop < d->symbol_count && !d->starts_file[stop])
            stop++;
        sfe_match_phones(&names, (const char *const *)d->symbols + first, stop - first,
                         matches + first);
    }
    for (size_t i = 0; i < d->symbol_count; i++) {
        lexicon->phone_of[i] = matches[i] < lexicon->phones ? (uint16_t)matches[i] : SFE_NO_PHONE;
        if (sfe_is_unknown_word(d->symbols[i]))
            lexicon->phone_of[i] = SFE_FILLER;
    }
}

/* The first of the entry's symbols that has no phone, or SFE_MAX_SYMBOLS. */
static size_t find_lacking(const sfe_lexicon *lexicon, const sfe_dictionary_entry *entry) {
    const uint16_t *symbols = sfe_entry_symbols(lexicon->dictionary, entry);
    for (size_t i = 0; i < entry->count; i++)
        if (lexicon->phone_of[symbols[i]] == SFE_NO_PHONE)
            return symbols[i];
    return SFE_MAX_SYMBOLS;
}

bool sfe_lexicon_can_say(const sfe_lexicon *lexicon, const sfe_dictionary_entry *entry) {
    return find_lacking(lexicon, entry) == SFE_MAX_SYMBOLS;
}

/* Each phone is named once, at its first entry. */
static void count_left_out(sfe_lexicon *lexicon, const sfe_monitor *monitor) {
    const sfe_dictionary *d = lexicon->dictionary;
    const sfe_dictionary_entry *entries = sfe_buffer_data(&d->entries);
    bool is_named[SFE_MAX_SYMBOLS] = {0};
    size_t warnings = 0;
    sfe_error warning;
    for (size_t i = 0; i < d->entry_count; i++) {
        const size_t symbol = find_lacking(lexicon, &entries[i]);
        if (symbol == SFE_MAX_SYMBOLS)
            continue;
        lexicon->left_out++;
        if (is_named[symbol] || warnings == MAX_WARNINGS)
            continue;
        is_named[symbol] = true;
        warnings++;
        sfe_error_set(&warning, SFE_W_SUSPECT,
                      "%s:%u: the model has no phone '%s', so the entry is left out",
                      entries[i].path, entries[i].line, d->symbols[symbol]);
        sfe_monitor_warn(monitor, &warning);
    }
    if (lexicon->left_out == warnings)
        return;
    sfe_error_set(&warning, SFE_W_SUSPECT,
                  "%zu of %zu entries in all are left out, for phones that the model lacks",
                  lexicon->left_out, d->entry_count);
    sfe_monitor_warn(monitor, &warning);
}

bool sfe_lexicon_init(sfe_lexicon *lexicon, const sfe_dictionary *dictionary,
                      const char *const *names, size_t count, const sfe_monitor *monitor,
                      sfe_error *error) {
    *lexicon = (sfe_lexicon){
        .dictionary = dictionary, .phones = count, .silence = sfe_find_silence(names, count)};
    if (lexicon->silence == count)
        return sfe_fail(error, SFE_E_MODEL,
                        "the model has no phone for silence, such as sil, so it cannot align");
    memcpy(lexicon->names, names, count * sizeof *names);
    match_symbols(lexicon);
    count_left_out(lexicon, monitor);
    if (lexicon->left_out == dictionary->entry_count && !dictionary->has_letters)
        return sfe_fail(error, SFE_E_DATA,
                        "no entry of the dictionary is in the model's phones, which "
                        "'sparsefeat info' lists");
    return true;
}

uint16_t sfe_lexicon_letter(const sfe_lexicon *lexicon, int32_t letter) {
    char name[5] = "";
    utf8proc_encode_char(letter, (uint8_t *)name);
    for (size_t p = 0; p < lexicon->phones; p++)
        if (strcmp(lexicon->names[p], name) == 0)
            return (uint16_t)p;
    return SFE_NO_PHONE;
}
