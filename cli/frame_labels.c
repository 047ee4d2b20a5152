#include "cli/frame_labels.h"

#include "model/corpus/timit.h"

#include <string.h>

static const char no_label[] = "<none>";

static bool are_timits(const sfe_labels *labels) {
    bool is_marked = false;
    for (size_t i = 0; i < labels->count; i++) {
        const char *trained, *scored;
        if (!sfe_timit_fold(labels->labels[i].name, &trained, &scored))
            return false;
        is_marked |= strcmp(labels->labels[i].name, "h#") == 0;
    }
    return is_marked;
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
static bool write_classes(const sfe_labels *labels, const sfe_frontend *frontend, size_t frames,
                          label_writer *w, sfe_error *error) {
    const bool folds = are_timits(labels);
    w->file.longest = strlen(no_label);
    for (size_t i = 0; i < labels->count; i++)
        w->file.longest = sfe_max(w->file.longest, strlen(labels->labels[i].name));
    for (size_t t = 0, i = 0; t < frames; t++) {
        while (i < labels->count &&
               sfe_frontend_frames_before(frontend, labels->segments[i].end) <= t)
            i++;
        const bool is_inside = i < labels->count &&
                               sfe_frontend_frames_before(frontend, labels->segments[i].start) <= t;
        if (!label_writer_add(
                w, (label){.name = is_inside ? class_of(&labels->labels[i], folds) : no_label},
                error))
            return false;
    }
    return true;
}

static bool produce(void *user, const sfe_utterance *utterance, label_writer *w, sfe_error *error) {
    const batch *b = user;
    const sfe_model *model = b->extraction.model;
    const sfe_frontend framing = sfe_options_frontend(&b->extraction.options, model);
    sfe_labels labels = {0};
    size_t frames = 0;
    bool ok = false;
    if (!batch_find_labels(b, utterance, &labels, error))
        goto done;
    if (!check_named(&labels, error))
        goto done;
    if (!sfe_count_frames(model, &b->extraction.options, utterance, &frames, b->extraction.monitor,
                          error))
        goto done;
    if (!sfe_labels_check_length(&labels, (double)frames * sfe_frontend_period(&framing), error))
        goto done;
    ok = write_classes(&labels, &framing, frames, w, error);
done:
    sfe_labels_free(&labels);
    return ok;
}

label_batch frame_labels_of(batch *b) {
    const destination *to = b->output;
    label_batch labels = {.output = to->path,
                          .is_folder = to->kind == TO_FOLDER,
                          .jobs = b->jobs,
                          .produce = produce,
                          .user = b};
    if (to->kind == TO_TABLE && !to->table_paths.script) {
        labels.output = to->table_paths.archive;
        labels.format = &frame_labels_kaldi;
    } else if (to->format == &format_npy || to->format == &format_csv) {
        labels.format = to->format == &format_npy ? &frame_labels_npy : &frame_labels_text;
    } else {
        usage_error("--frame-labels writes names, so its output is npy, csv or ark,t:FILE");
    }
    return labels;
}
