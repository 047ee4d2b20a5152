/* Counts of words or phones over a corpus's sentences. One thread at a time. */
#pragma once

#include "model/align/sentence.h"

typedef struct {
    const char *name;
    size_t count;
} sfe_tally_row;

/* All zero is empty. */
typedef struct {
    struct json_t *counts;
    sfe_tally_row *rows; /* made by sfe_tally_sort; the tally owns them and their names */
    size_t row_count;
} sfe_tally;

/* Counts the unknown words of a sentence. */
bool sfe_tally_unknown_words(sfe_tally *tally, const sfe_sentence *sentence, sfe_error *error);

/* Counts the phones of every pronunciation of a text's words, as the dictionary spells them. This
 * needs no model. Silence and spn are not counted. */
bool sfe_tally_phones(sfe_tally *tally, const sfe_dictionary *dictionary, const char *text,
                      sfe_error *error);

/* Makes the rows: the most frequent first, and then by name. */
bool sfe_tally_sort(sfe_tally *tally, sfe_error *error);

/* Warns of the most frequent unknown words of a sorted tally, if it has any. */
void sfe_tally_warn_of_words(const sfe_tally *tally, const sfe_monitor *monitor);
void sfe_tally_free(sfe_tally *tally);
