#include "cli/frame_labels.h"

#include "model/corpus/timit.h"

#include <string.h>

static const char no_label[] = "<none>";

static bool are_timit_phones(const sfe_labels *labels) {
    bool has_end_mark = false;
    for (size_t i = 0; i < labels->count; i++) {
        const char *trained, *scored;
        if (!sfe_timit_fold(labels->labels[i].name, &trained, &scored))
            return false;
        has_end_mark |= strcmp(labels->labels[i].name, "h#") == 0;
    }
    return has_end_mark;
}

static const char *class_of(const sfe_label *own, bool folds) {
    const char *trained, *scored = own->given;
    if (folds)
        sfe_timit_fold(own->name, &trained, &scored);
    return scored && *scored ? scored : no_label;
}

static bool check_named(const sfe_labels *labels, sfe_error *error) {
    for (size_t i = 0; i < labels->count; i++)
        if (*labels->labels[i].name)
            return true;
    return labels->count == 0 ||
           sfe_fail(error, SFE_E_DATA, "%s: its segments have times but no labels", labels->path);
}

/* A frame has the label of the segment that holds its centre. */
static bool write_classes(const sfe_labels *labels, const sfe_frontend *framing, size_t frames,
                          writer *w, sfe_error *error) {
    const bool folds = are_timit_phones(labels);
    const sfe_segment *times = labels->segments;
    w->about.longest = strlen(no_label);
    for (size_t i = 0; i < labels->count; i++)
        w->about.longest = sfe_max(w->about.longest, strlen(labels->labels[i].name));
    for (size_t t = 0, i = 0; t < frames; t++) {
        while (i < labels->count && sfe_frontend_frames_before(framing, times[i].end) <= t)
            i++;
        const bool is_inside =
            i < labels->count && sfe_frontend_frames_before(framing, times[i].start) <= t;
        const char *name = is_inside ? class_of(&labels->labels[i], folds) : no_label;
        if (!writer_add_label(w, (label){.name = name}, error))
            return false;
    }
    return true;
}

bool frame_labels_write(const sfe_extraction *extraction, const sfe_utterance *utterance,
                        const sfe_labels *labels, writer *w, sfe_error *error) {
    const sfe_model *model = extraction->model;
    const sfe_frontend framing = sfe_options_frontend(&extraction->options, model);
    size_t frames = 0;
    if (!check_named(labels, error))
        return false;
    if (!sfe_count_frames(model, &extraction->options, utterance, &frames, extraction->monitor,
                          error))
        return false;
    if (!sfe_labels_check_length(labels, (double)frames * sfe_frontend_period(&framing), error))
        return false;
    return write_classes(labels, &framing, frames, w, error);
}

const file_format *frame_labels_format(const destination *to) {
    if (to->layout == TO_TABLE && !to->script)
        return &format_names_kaldi;
    if (to->format != &format_npy && to->format != &format_csv)
        usage_error("--frame-labels writes names, so its output is npy, csv or ark,t:FILE");
    return to->format == &format_npy ? &format_names_npy : &format_names_csv;
}
