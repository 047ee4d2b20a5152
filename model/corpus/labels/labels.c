#include "model/corpus/labels/labels.h"

#include <stdlib.h>

static const double longest_seconds = 1e7;

void sfe_labels_free(sfe_labels *labels) {
    free(labels->path);
    sfe_lines_close(&labels->file);
    sfe_buffer_free(&labels->segment_storage);
    sfe_buffer_free(&labels->label_storage);
    *labels = (sfe_labels){0};
}

bool sfe_labels_add(sfe_labels *labels, double start, double end, const char *name,
                    sfe_error *error) {
    const sfe_segment *before = labels->count ? &labels->segments[labels->count - 1] : NULL;
    if (start < 0 || end < start || end > longest_seconds)
        return sfe_fail_line(&labels->file, error, "a segment cannot run from %g s to %g s", start,
                             end);
    if (before && (start < before->start || (start < before->end && end <= before->end)))
        return sfe_fail_line(&labels->file, error,
                             "the segment does not come after the one before");
    const sfe_label label = {.name = name, .line = labels->file.number};
    if (!sfe_buffer_append(&labels->segment_storage, &(sfe_segment){.start = start, .end = end},
                           sizeof(sfe_segment), error))
        return false;
    if (!sfe_buffer_append(&labels->label_storage, &label, sizeof label, error))
        return false;
    labels->segments = sfe_buffer_data(&labels->segment_storage);
    labels->labels = sfe_buffer_data(&labels->label_storage);
    labels->count++;
    return true;
}
