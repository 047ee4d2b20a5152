/* Learns a model. The same data and recipe give the same bytes, at any thread count. */
#ifndef SFE_MODEL_TRAIN_TRAIN_H
#define SFE_MODEL_TRAIN_TRAIN_H

#include "model/corpus/corpus.h"
#include "model/options.h"
#include "model/train/lesson.h"

#define SFE_LEARNERS_CHOICE (-1)

typedef struct {
    const sfe_learner *learner;
    size_t features;
    uint64_t seed;
    long iterations; /* or SFE_LEARNERS_CHOICE */
    sfe_preparation preparation;
    sfe_frontend frontend;
    sfe_options audio; /* how to read the recordings */
} sfe_training;

sfe_training sfe_train_defaults(void);

/* Returns a model for the caller to free, or NULL. */
sfe_model *sfe_train(const sfe_training *recipe, const sfe_corpus *corpus, const sfe_crew *crew,
                     sfe_error *error);

#endif
