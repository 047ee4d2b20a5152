/* TIMIT's conventions: its speakers, its sets and its phones. Safe on any thread. */
#pragma once

#include "model/corpus/corpus.h"

typedef enum {
    SFE_TIMIT_NOT,      /* the names are not TIMIT's */
    SFE_TIMIT_UNSORTED, /* the layout does not say whether it is in TRAIN */
    SFE_TIMIT_TRAIN,
    SFE_TIMIT_DEV,
    SFE_TIMIT_CORE,
    SFE_TIMIT_OTHER_TEST,
} sfe_timit_set;

sfe_timit_set sfe_timit_set_of(const sfe_utterance *utterance);

/* Whether it is one of the two sentences that every speaker reads. */
bool sfe_timit_is_sa(const sfe_utterance *utterance);

/* Leaves in a TIMIT tree only what is fit for training: TRAIN if it is there, and no SA sentence.
 * `choice` then says which was done, and is NULL if the corpus is not such a tree. */
bool sfe_timit_keep_training(sfe_corpus *corpus, const char **choice, sfe_error *error);

#define SFE_TIMIT_TRAIN_CHOICE "TIMIT's TRAIN, without the SA sentences"

/* Folds one of the 61 phones to the 48 that are trained and the 39 that are scored. Both are NULL
 * for q, which is dropped. False if it is no TIMIT phone. */
bool sfe_timit_fold(const char *phone, const char **trained, const char **scored);
