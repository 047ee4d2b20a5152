#include "model/phones/onsets.h"

/* The best path may move the boundary between two like phones, which would then look like another
 * repeat. So a repeat never follows a repeat. */
static bool is_new_repeat(const sfe_onset_finder *finder, sfe_likely_phone likely) {
    const bool began_since_last = likely.first > finder->last.frame;
    return likely.is_repeat && began_since_last && !finder->last_was_repeat;
}

static bool look_until(sfe_onset_finder *finder, const sfe_phone_decoder *decoder, uint64_t stop,
                       sfe_buffer *onsets, sfe_error *error) {
    for (; finder->frames < stop; finder->frames++) {
        const sfe_likely_phone likely = sfe_phone_decoder_likely(decoder, finder->frames);
        const bool is_same = finder->frames > 0 && likely.phone == finder->last.phone;
        if (is_same && !is_new_repeat(finder, likely))
            continue;
        finder->last = (sfe_decoded_onset){.frame = finder->frames, .phone = likely.phone};
        finder->last_was_repeat = is_same;
        if (!sfe_buffer_append(onsets, &finder->last, sizeof finder->last, error))
            return false;
    }
    return true;
}

/* The first phone starts at the edge of its frame, which is earlier than a boundary would be. It is
 * told one frame sooner, so that it is no later than the others. */
bool sfe_onsets_follow(sfe_onset_finder *finder, const sfe_phone_decoder *decoder,
                       sfe_buffer *onsets, sfe_error *error) {
    const uint64_t frames = sfe_phone_decoder_frames(decoder);
    if (frames < finder->lag)
        return true;
    const uint64_t stop = frames == finder->lag ? 1 : frames - finder->lag;
    return look_until(finder, decoder, stop, onsets, error);
}

bool sfe_onsets_finish(sfe_onset_finder *finder, const sfe_phone_decoder *decoder,
                       sfe_buffer *onsets, sfe_error *error) {
    return look_until(finder, decoder, sfe_phone_decoder_frames(decoder), onsets, error);
}
