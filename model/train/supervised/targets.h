/* What the head learns to tell apart: a dataset's phones, each in three states. Any number of
 * threads may read them. */
#ifndef SFE_MODEL_TRAIN_SUPERVISED_TARGETS_H
#define SFE_MODEL_TRAIN_SUPERVISED_TARGETS_H

#include "model/corpus/dataset.h"
#include "model/head.h"

enum { SFE_NO_STATE = UINT16_MAX }; /* of a frame that is not learned from */

typedef struct {
    const sfe_dataset *dataset;
    const sfe_frontend *frontend;
    size_t phones;
    const char *names[SFE_MAX_PHONES];
    size_t silence;                     /* `phones` if no phone is that */
    uint16_t phone_of[SFE_MAX_CLASSES]; /* each of the dataset's classes, or SFE_NO_STATE */
} sfe_targets;

/* Leaves out `spn`, and with a warning the classes that are too rare to learn. The targets borrow
 * the dataset and the front end. */
bool sfe_targets_choose(sfe_targets *targets, const sfe_dataset *dataset,
                        const sfe_frontend *frontend, const sfe_monitor *monitor, sfe_error *error);

/* Writes the state of each of an utterance's frames: its phone's first, middle or last third. */
void sfe_targets_label(const sfe_targets *targets, size_t utterance, size_t frames,
                       uint16_t *states);

/* Adds the phones' names, their priors and their bigram to a model. */
bool sfe_targets_store(const sfe_targets *targets, sfe_tensor_file *model, sfe_error *error);

#endif
