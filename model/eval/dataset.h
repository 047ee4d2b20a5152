/* The labelled segments of a corpus, their classes, and their split into training, development and
 * test sets. Any number of threads may read a dataset. */
#ifndef SFE_MODEL_EVAL_DATASET_H
#define SFE_MODEL_EVAL_DATASET_H

#include "model/corpus/labels/label_file.h"

enum { SFE_MAX_CLASSES = 200 };

typedef struct {
    const char *names[SFE_MAX_CLASSES]; /* in order */
    size_t count;
} sfe_names;

typedef enum { SFE_SPLIT_STANDARD, SFE_SPLIT_BY_SPEAKER, SFE_SPLIT_BY_UTTERANCE } sfe_split;

typedef struct {
    sfe_corpus corpus;  /* the utterances that are used */
    sfe_labels *labels; /* of each, without the segments that are dropped */
    size_t label_room;
    size_t *first_row; /* of each, and then the number of segments */
    uint8_t *classes;  /* of each segment */

    sfe_names trained, scored;          /* the same, unless TIMIT's phones are folded */
    uint8_t scored_as[SFE_MAX_CLASSES]; /* for each trained class */
    bool folds_phones;

    sfe_split split;
    size_t folds;
    size_t unlabelled, dropped_sa; /* utterances left out */
} sfe_dataset;

/* Fills a zeroed dataset, which the caller frees whatever the outcome. `label_folder` is as for
 * sfe_labels_find. `folds` is the most that are wanted. */
bool sfe_dataset_read(sfe_dataset *dataset, const sfe_corpus *corpus, const char *label_folder,
                      size_t folds, sfe_error *error);
void sfe_dataset_free(sfe_dataset *dataset);

static inline size_t sfe_dataset_rows(const sfe_dataset *dataset) {
    return dataset->first_row[dataset->corpus.count];
}

/* An utterance's role in a fold. Those that tune C are never those that are tested. */
typedef enum { SFE_ROLE_TRAIN = 1, SFE_ROLE_DEV = 2, SFE_ROLE_TEST = 4 } sfe_role;

#define SFE_NO_FOLD SIZE_MAX /* tests nobody, unless the split is the standard one */

sfe_role sfe_dataset_role(const sfe_dataset *dataset, size_t fold, size_t utterance);

/* The roles that the final classifier and the encoder are fitted on. */
static inline unsigned sfe_dataset_fitted(const sfe_dataset *dataset) {
    return dataset->split == SFE_SPLIT_STANDARD ? SFE_ROLE_TRAIN : SFE_ROLE_TRAIN | SFE_ROLE_DEV;
}

#endif
