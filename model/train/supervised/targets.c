#include "model/train/supervised/targets.h"

#include <assert.h>

static_assert((int)SFE_MAX_CLASSES <= (int)SFE_MAX_PHONES, "every class may become a phone");

enum { MIN_SECONDS = 10 };

static void count_frames(const sfe_targets *targets, size_t *frames) {
    const sfe_dataset *dataset = targets->dataset;
    for (size_t i = 0; i < dataset->corpus.count; i++) {
        for (size_t j = 0; j < dataset->labels[i].count; j++) {
            const sfe_segment segment = dataset->labels[i].segments[j];
            frames[dataset->classes[dataset->first_row[i] + j]] +=
                sfe_frontend_frames_before(targets->frontend, segment.end) -
                sfe_frontend_frames_before(targets->frontend, segment.start);
        }
    }
}

bool sfe_targets_choose(sfe_targets *targets, const sfe_dataset *dataset, const sfe_head *start,
                        const sfe_frontend *frontend, const sfe_monitor *monitor,
                        sfe_error *error) {
    *targets = (sfe_targets){.dataset = dataset, .frontend = frontend};
    size_t frames[SFE_MAX_CLASSES] = {0}, total = 0;
    count_frames(targets, frames);
    const sfe_label_counts labels = {
        .names = dataset->trained.names, .frames = frames, .count = dataset->trained.count};
    if (!sfe_phone_set_choose(&targets->phones, labels, start, targets->phone_of, monitor, error))
        return false;
    for (size_t c = 0; c < labels.count; c++)
        total += targets->phone_of[c] == SFE_NO_TARGET ? 0 : frames[c];
    const double seconds = (double)total * sfe_frontend_period(frontend);
    if (targets->phones.count < 2 || seconds < MIN_SECONDS)
        return sfe_fail(error, SFE_E_DATA,
                        "too few labels: %.1f s in %zu classes; training needs %d s and 2 classes, "
                        "and does well from ten minutes",
                        seconds, targets->phones.count, MIN_SECONDS);
    return true;
}

bool sfe_targets_label(const sfe_targets *targets, size_t utterance, size_t frames,
                       uint16_t *states, sfe_error *error) {
    const sfe_dataset *dataset = targets->dataset;
    const sfe_labels *labels = &dataset->labels[utterance];
    const double seconds = (double)frames * sfe_frontend_period(targets->frontend);
    if (!sfe_labels_check_length(labels, seconds, error))
        return false;
    for (size_t j = 0; j < labels->count; j++) {
        const size_t phone = targets->phone_of[dataset->classes[dataset->first_row[utterance] + j]];
        const size_t first =
            sfe_frontend_frames_before(targets->frontend, labels->segments[j].start);
        const size_t stop = sfe_frontend_frames_before(targets->frontend, labels->segments[j].end);
        for (size_t t = first; phone != SFE_NO_TARGET && t < sfe_min(stop, frames); t++) {
            const size_t third = SFE_PHONE_STATES * (2 * (t - first) + 1) / (2 * (stop - first));
            states[t] = (uint16_t)(SFE_PHONE_STATES * phone + third);
        }
    }
    return true;
}
