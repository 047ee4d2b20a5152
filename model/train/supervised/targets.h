/* What the head learns to distinguish: a dataset's phones, each in three states. Any number of
 * threads may read them. */
#pragma once

#include "model/corpus/dataset.h"
#include "model/phones/head.h"

enum { SFE_NO_STATE = UINT16_MAX }; /* of a frame that is not learned from */

typedef struct {
    const sfe_dataset *dataset;
    const sfe_frontend *frontend;
    size_t phones;
    const char *names[SFE_MAX_PHONES];
    char spellings[SFE_MAX_PHONES][SFE_MAX_PHONE_BYTES + 1]; /* what those point to */
    size_t known_as[SFE_MAX_PHONES]; /* in the starting head; its `phones` if it has none such */
    size_t frames[SFE_MAX_PHONES];
    size_t silence;                     /* `phones` if no phone is that */
    uint16_t phone_of[SFE_MAX_CLASSES]; /* each of the dataset's classes, or SFE_NO_STATE */
} sfe_targets;

/* Classes that match one phone of the head `start`, which may be empty, become one phone. Leaves
 * out `spn`, and with a warning what is too rare to learn. Borrows the dataset and the front end.
 */
bool sfe_targets_choose(sfe_targets *targets, const sfe_dataset *dataset, const sfe_head *start,
                        const sfe_frontend *frontend, const sfe_monitor *monitor, sfe_error *error);

/* Writes the state of each of an utterance's frames: its phone's first, middle or last third. */
void sfe_targets_label(const sfe_targets *targets, size_t utterance, size_t frames,
                       uint16_t *states);

/* Adds the phones' names, their priors and their bigram to a model. */
void sfe_targets_store(const sfe_targets *targets, sfe_tensor_file *model);
