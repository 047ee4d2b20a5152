#include "model/corpus/labels/labels.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void sfe_labels_free(sfe_labels *labels) {
    free(labels->path);
    free(labels->segments);
    free(labels->labels);
    sfe_buffer_free(&labels->names);
    *labels = (sfe_labels){0};
}

bool sfe_is_like(const char *text, const char *pattern) {
    return fnmatch(pattern, text, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

bool sfe_is_triphone(const char *name) {
    char right[2];
    return strchr(name, '+') && sscanf(name, "%*[^- ]-%*[^+ ]+%1[^ ]", right) == 1;
}

/* Frames stop a little short of the audio, and labels may too. */
static bool ends_with_audio(double end, double seconds) {
    return fabs(end - seconds) < fmin(0.03 + 0.02 * seconds, 0.25);
}

bool sfe_labels_check_length(const sfe_labels *labels, double seconds, sfe_error *error) {
    const double overrun_seconds = 0.5; /* labels often run a little past the last whole frame */
    if (labels->count == 0)
        return true;
    const sfe_segment *last = &labels->segments[labels->count - 1];
    if (seconds == 0 || last->end > seconds + overrun_seconds)
        return sfe_fail(
            error, SFE_E_DATA,
            "%s:%zu: a segment ends at %.2f s, but the audio has only %.2f s of frames; "
            "are the labels for this recording, and at its sample rate?",
            labels->path, labels->labels[labels->count - 1].line, last->end, seconds);
    /* The audio may have been resampled, as TIMIT's often is, while its labels were not. */
    static const double rates[] = {8000, 16000, 22050, 24000, 44100, 48000};
    if (ends_with_audio(last->end, seconds) || labels->segments->start > last->end / 4)
        return true;
    for (size_t i = 0; labels->sample_rate > 0 && i < SFE_COUNT(rates); i++) {
        const double stretch = labels->sample_rate / rates[i];
        const bool may_omit_silence = stretch > 1 && stretch < 1.25;
        if (!may_omit_silence && ends_with_audio(last->end * stretch, seconds))
            return sfe_fail(
                error, SFE_E_DATA,
                "%s: its times fit the recording as samples at %g Hz, not at its %g Hz; "
                "rescale them, or give seconds in a .lab",
                labels->path, rates[i], labels->sample_rate);
    }
    return true;
}
