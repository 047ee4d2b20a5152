#include "model/corpus/labels/labels.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

void sfe_labels_free(sfe_labels *labels) {
    free(labels->path);
    free(labels->segments);
    free(labels->labels);
    free(labels->names);
    *labels = (sfe_labels){0};
}

bool sfe_is_like(const char *text, const char *pattern) {
    return fnmatch(pattern, text, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

bool sfe_is_triphone(const char *name) {
    char right[2];
    return sscanf(name, "%*[^- ]-%*[^+ ]+%1[^ ]", right) == 1;
}

bool sfe_labels_check_length(const sfe_labels *labels, double seconds, const sfe_monitor *monitor,
                             sfe_error *error) {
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
    /* As when TIMIT's audio has been upsampled, and its labels have not. */
    if (sfe_text_ends_with(labels->path, ".phn") && labels->segments->start == 0 &&
        last->end < 0.75 * seconds - 0.1) {
        sfe_error warning;
        sfe_error_set(
            &warning, SFE_W_SUSPECT,
            "%s: the labels end at %.2f s of %.2f; do they count samples at this recording's rate?",
            labels->path, last->end, seconds);
        sfe_monitor_warn(monitor, &warning);
    }
    return true;
}

bool sfe_labels_finish_pool(const sfe_labels *labels, sfe_segment_pool *pool,
                            const sfe_monitor *monitor, sfe_error *error) {
    if (!sfe_labels_check_length(labels, sfe_segment_pool_seconds(pool), monitor, error))
        return false;
    return sfe_segment_pool_finish(pool, error);
}
