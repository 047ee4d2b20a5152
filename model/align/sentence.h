/* A sentence as people write it, cut into words and looked up in a dictionary. docs/alignment.md
 * gives the rules. Safe on any thread. */
#pragma once

#include "model/align/lexicon.h"

/* A sound is the index of a dictionary's symbol or, from SFE_FIRST_LETTER up, that plus a letter's
 * code point. SFE_END_OF_SOUNDS ends a pronunciation. */
enum { SFE_END_OF_SOUNDS = SFE_MAX_SYMBOLS, SFE_FIRST_LETTER, SFE_MAX_VARIANTS = 64 };

typedef struct {
    char *spelling;  /* as written, in NFC, less the punctuation that its lookup dropped */
    bool is_unknown; /* It has a part with no pronunciation. */
} sfe_word;

/* What has pronunciations: a whole word or, say, one side of its hyphen. */
typedef struct {
    size_t word;
    size_t letters, signs; /* how many it is written with; a sign is a digit or a symbol */
    size_t variants;       /* 0 if it is unknown */
    size_t first;          /* among the sounds; its pronunciations follow one another */
} sfe_word_part;

/* All zero is empty. */
typedef struct {
    sfe_word *words;
    sfe_word_part *parts;
    uint32_t *sounds;
    size_t word_count, part_count;
    sfe_buffer word_storage, part_storage, sound_storage;
} sfe_sentence;

/* Fills a zeroed sentence, which the caller frees whatever the outcome. Unless `lexicon` is NULL,
 * only the pronunciations that it can say are taken. Text that is not UTF-8 is SFE_E_DATA. */
bool sfe_sentence_read(sfe_sentence *sentence, const char *text, const sfe_dictionary *dictionary,
                       const sfe_lexicon *lexicon, sfe_error *error);
void sfe_sentence_free(sfe_sentence *sentence);
