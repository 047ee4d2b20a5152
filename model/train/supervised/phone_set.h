/* The phones that a head is to distinguish, each in three states. Any number of threads may read
 * them. */
#pragma once

#include "common/monitor.h"
#include "model/phones/head.h"
#include "model/train/sequence/store.h"

enum { SFE_MIN_PHONE_FRAMES = 30 }; /* With fewer, a phone is too rare to learn. */

typedef struct {
    size_t count;
    const char *names[SFE_MAX_PHONES];
    char spellings[SFE_MAX_PHONES][SFE_MAX_PHONE_BYTES + 1]; /* what those point to */
    size_t known_as[SFE_MAX_PHONES]; /* in the starting head; SIZE_MAX if it has none such */
    size_t kept;    /* Unless it is 0, the first so many are all of that head's, in its order. */
    size_t silence; /* `count` if no phone is that */
} sfe_phone_set;

/* The labels of a corpus. */
typedef struct {
    const char *const *names;
    const size_t *frames; /* of each */
    size_t count;         /* up to SFE_MAX_PHONES */
} sfe_label_counts;

/* Whether the head has phones for nearly all of the frames of speech. */
bool sfe_phones_agree(const sfe_head *head, sfe_label_counts labels);

/* Labels that match one phone of the head `start`, which may be empty, become one phone. If the two
 * are of one language, all of its phones are kept. Leaves out `spn`, and with a warning what is too
 * rare to learn. Writes each label's phone, or SFE_NO_TARGET. */
bool sfe_phone_set_choose(sfe_phone_set *set, sfe_label_counts labels, const sfe_head *start,
                          uint16_t *phone_of, const sfe_monitor *monitor, sfe_error *error);

/* The state of frame `t` of a phone that has so many frames: its first, middle or last third. */
static inline uint16_t sfe_state_of(size_t phone, size_t t, size_t frames) {
    return (uint16_t)(SFE_PHONE_STATES * phone + SFE_PHONE_STATES * (2 * t + 1) / (2 * frames));
}

/* Where the phone that frame `first` is in ends, or else `stop`. The targets are states. */
static inline size_t sfe_phone_end(const uint16_t *targets, size_t first, size_t stop) {
    size_t t = first + 1;
    while (t < stop && targets[t] >= targets[t - 1] &&
           targets[t] / SFE_PHONE_STATES == targets[first] / SFE_PHONE_STATES)
        t++;
    return t;
}
