/* Pronunciation dictionaries, as their files write them. docs/alignment.md gives the format. One
 * that is loaded never changes, so threads may share it. */
#pragma once

#include "common/buffer.h"
#include "common/monitor.h"

/* Two names that stand in place of a file. */
#define SFE_LETTERS "letters"
#define SFE_CMU "cmu"

enum { SFE_MAX_SYMBOLS = 2000 };

/* One pronunciation of a word. A symbol is a phone as a dictionary spells it, such as AH0. */
typedef struct {
    const char *path;
    uint32_t line;
    uint32_t spelling, folded; /* offsets in the dictionary's `strings` */
    uint32_t first, count;     /* among the dictionary's `pronunciations` */
    uint32_t next;             /* in its bucket, from 1; or 0 */
} sfe_dictionary_entry;

typedef struct {
    bool has_letters; /* A word that no file has is pronounced as its letters. */
    size_t entry_count, symbol_count;
    char *symbols[SFE_MAX_SYMBOLS];
    bool starts_file[SFE_MAX_SYMBOLS]; /* Each file has a run of symbols of its own. */
    sfe_buffer entries, strings, pronunciations;
    uint32_t *buckets;
    size_t bucket_count;
} sfe_dictionary;

/* `sources` is NULL-terminated, and its strings must outlive the dictionary. The pronunciations of
 * all its files are pooled. An entry that cannot be read is left out, with a warning. */
sfe_dictionary *sfe_dictionary_load(const char *const *sources, const sfe_monitor *monitor,
                                    sfe_error *error);
void sfe_dictionary_free(sfe_dictionary *dictionary);

/* The file that a source names, or NULL for the letters. */
const char *sfe_dictionary_path(const char *source);

/* The next entry, in the order of the files, for a word that sfe_spelling_fold has folded; or NULL.
 * `after` is NULL for the first. */
const sfe_dictionary_entry *sfe_dictionary_find(const sfe_dictionary *dictionary,
                                                const char *folded,
                                                const sfe_dictionary_entry *after);

/* The word, in NFC. */
static inline const char *sfe_entry_spelling(const sfe_dictionary *dictionary,
                                             const sfe_dictionary_entry *entry) {
    return (const char *)sfe_buffer_data(&dictionary->strings) + entry->spelling;
}

/* Indices into `symbols`. */
static inline const uint16_t *sfe_entry_symbols(const sfe_dictionary *dictionary,
                                                const sfe_dictionary_entry *entry) {
    return (const uint16_t *)sfe_buffer_data(&dictionary->pronunciations) + entry->first;
}
