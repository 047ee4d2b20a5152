/* A dataset's division into training, development and test sets. Any number of threads may read
 * one. */
#pragma once

#include "model/corpus/dataset.h"

typedef enum { SFE_SPLIT_STANDARD, SFE_SPLIT_BY_SPEAKER, SFE_SPLIT_BY_UTTERANCE } sfe_split_kind;

/* A numbering of utterances or speakers, in which those that must share a fold share a number. */
typedef struct {
    size_t *of;
    size_t count;
} sfe_groups;

typedef struct {
    sfe_dataset dataset; /* of the utterances that have a role */
    sfe_split_kind kind;
    sfe_groups utterances, speakers;
    size_t folds;
    size_t dropped_sa; /* utterances */
} sfe_split;

/* Fills a zeroed split, which the caller frees whatever the outcome. `folds` is the most
 * that are wanted. */
bool sfe_split_read(sfe_split *split, const sfe_corpus *corpus, const sfe_dataset_options *options,
                    size_t folds, sfe_error *error);
void sfe_split_free(sfe_split *split);

/* An utterance's role in a fold. Those that tune C are never those that are tested. */
typedef enum { SFE_ROLE_TRAIN = 1, SFE_ROLE_DEV = 2, SFE_ROLE_TEST = 4 } sfe_role;

#define SFE_NO_FOLD SIZE_MAX /* tests nobody, unless the split is the standard one */

sfe_role sfe_split_role(const sfe_split *split, size_t fold, size_t utterance);

/* The roles that the final classifier and the encoder are fitted on. */
static inline unsigned sfe_split_fitted(const sfe_split *split) {
    return split->kind == SFE_SPLIT_STANDARD ? SFE_ROLE_TRAIN : SFE_ROLE_TRAIN | SFE_ROLE_DEV;
}
