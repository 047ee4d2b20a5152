/* Tells each phone as it starts, by following a decoder's best path a few frames behind the newest.
 * An onset is provisional: the decoder may later decide otherwise. One thread at a time. */
#pragma once

#include "model/phones/decoder.h"

typedef struct {
    uint64_t frame;
    size_t phone; /* among the head's */
} sfe_decoded_onset;

/* The owner sets the lag, which must not exceed the decoder's, and zeroes the rest. */
typedef struct {
    size_t lag;             /* An onset is out by the time that its frame + `lag` is in. */
    uint64_t frames;        /* that have been looked at */
    sfe_decoded_onset last; /* that was told */
    bool last_was_repeat;
} sfe_onset_finder;

/* Each appends to `onsets`, and fails only for lack of memory. Call the first after each frame that
 * the decoder takes, and the second after the last. */
bool sfe_onsets_follow(sfe_onset_finder *finder, const sfe_phone_decoder *decoder,
                       sfe_buffer *onsets, sfe_error *error);
bool sfe_onsets_finish(sfe_onset_finder *finder, const sfe_phone_decoder *decoder,
                       sfe_buffer *onsets, sfe_error *error);
