/* Turns a dataset's phone times into a target for each frame. Any number of threads may read them.
 */
#pragma once

#include "model/train/supervised/census.h"
#include "model/train/supervised/phone_set.h"

typedef struct {
    /* Borrowed, and set by the caller. */
    const sfe_dataset *dataset;
    const sfe_frontend *frontend;

    sfe_phone_set phones;
    uint16_t phone_of[SFE_MAX_PHONES]; /* each of the dataset's classes, or SFE_NO_TARGET */
} sfe_targets;

/* Chooses the phones from the dataset's census, as sfe_phone_set_choose does. */
bool sfe_targets_choose(sfe_targets *targets, const sfe_phone_census *census, const sfe_head *start,
                        const sfe_monitor *monitor, sfe_error *error);

/* Writes the state of each of an utterance's frames that has a phone: that phone's first, middle or
 * last third. Fails if the labels do not fit so many frames. */
bool sfe_targets_label(const sfe_targets *targets, size_t utterance, size_t frames,
                       uint16_t *states, sfe_error *error);
