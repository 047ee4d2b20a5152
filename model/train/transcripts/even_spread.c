#include "model/train/transcripts/even_spread.h"

#include "model/train/supervised/phone_set.h"

#include <math.h>
#include <stdlib.h>

/* A frame is loud if its log energy is within this of the recording's 90th percentile. */
static const float loud_range = 4;

/* Speech is loud for most of a window this long. A click is not. */
static const double window_seconds = 0.25;

static int compare_floats(const void *first, const void *second) {
    const float a = *(const float *)first, b = *(const float *)second;
    return (a > b) - (a < b);
}

/* Gives the centres of the first and the last window that are mostly loud, if there are any. */
static void find_loud(const float *levels, size_t count, float least, size_t window,
                      sfe_stretch *spoken) {
    size_t first = SIZE_MAX, last = 0, loud = 0;
    for (size_t t = 0; t < count + window / 2; t++) {
        loud += t < count && levels[t] > least;
        loud -= t >= window && levels[t - window] > least;
        if (2 * loud > window) {
            last = t - window / 2;
            first = sfe_min(first, last);
        }
    }
    if (first <= last)
        *spoken = (sfe_stretch){spoken->store, spoken->first + first, last + 1 - first};
}

bool sfe_find_spoken(sfe_stretch recording, double period, sfe_stretch *spoken, sfe_error *error) {
    float *levels = sfe_allocated(calloc(2 * recording.count, sizeof *levels), error);
    if (!levels)
        return false;
    float *sorted = levels + recording.count, row[SFE_MAX_BANDS + 1];
    for (size_t t = 0; t < recording.count; t++) {
        sfe_frame_store_logs(recording.store, recording.first + t, 1, row);
        levels[t] = sorted[t] = row[recording.store->width - 1];
    }
    qsort(sorted, recording.count, sizeof *sorted, compare_floats);
    *spoken = recording;
    find_loud(levels, recording.count, sorted[recording.count * 9 / 10] - loud_range,
              (size_t)ceil(window_seconds / period), spoken);
    free(levels);
    return true;
}

void sfe_spread_evenly(const sfe_aligning *recording, sfe_stretch spoken) {
    const sfe_graph *graph = &recording->graph;
    const size_t silence = graph->lexicon->silence, frames = recording->frames.count;
    const size_t first = spoken.first - recording->frames.first, stop = first + spoken.count;
    for (size_t t = 0; t < first; t++)
        recording->targets[t] = sfe_state_of(silence, t, first);
    for (size_t t = stop; t < frames; t++)
        recording->targets[t] = sfe_state_of(silence, t - stop, frames - stop);
    for (size_t t = 0; t < spoken.count; t++) {
        const size_t state = SFE_PHONE_STATES * graph->plain_count * t / spoken.count;
        const size_t phone =
            graph->plain_count ? graph->plain[state / SFE_PHONE_STATES] : SFE_FILLER;
        recording->targets[first + t] =
            phone == SFE_FILLER ? SFE_NO_TARGET
                                : (uint16_t)(SFE_PHONE_STATES * phone + state % SFE_PHONE_STATES);
    }
}
