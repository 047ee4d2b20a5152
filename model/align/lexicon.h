/* A dictionary in terms of one list of phones, such as a model's. Threads may share it. */
#pragma once

#include "model/align/dictionary.h"
#include "model/phones/head.h"

/* What stands in place of a phone's index: speech that no phones are known for, and nothing. */
enum { SFE_FILLER = SFE_MAX_PHONES, SFE_NO_PHONE };

/* It owns nothing. The dictionary and the names' strings must outlive it. */
typedef struct {
    const sfe_dictionary *dictionary;
    size_t phones, silence;
    const char *names[SFE_MAX_PHONES];
    uint16_t phone_of[SFE_MAX_SYMBOLS]; /* of each of the dictionary's symbols */
    size_t left_out;                    /* entries that have a phone which the list lacks */
} sfe_lexicon;

/* Matches symbols to phones as labels are matched, and warns of those that have none. Fails if no
 * name stands for silence, or if nothing can be pronounced. There are at most SFE_MAX_PHONES. */
bool sfe_lexicon_init(sfe_lexicon *lexicon, const sfe_dictionary *dictionary,
                      const char *const *names, size_t count, const sfe_monitor *monitor,
                      sfe_error *error);

/* Whether the list has all of the entry's phones. */
bool sfe_lexicon_can_say(const sfe_lexicon *lexicon, const sfe_dictionary_entry *entry);

/* The phone that is named by this character alone, or SFE_NO_PHONE. */
uint16_t sfe_lexicon_letter(const sfe_lexicon *lexicon, int32_t letter);
