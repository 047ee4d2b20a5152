#include "model/train/supervised/targets.h"

enum { MIN_SECONDS = 10 };

bool sfe_targets_choose(sfe_targets *targets, const sfe_phone_census *census, const sfe_head *start,
                        const sfe_monitor *monitor, sfe_error *error) {
    const sfe_label_counts labels = {
        .names = census->names, .frames = census->frames, .count = census->count};
    size_t total = 0;
    if (!sfe_phone_set_choose(&targets->phones, labels, start, targets->phone_of, monitor, error))
        return false;
    for (size_t c = 0; c < labels.count; c++)
        total += targets->phone_of[c] == SFE_NO_TARGET ? 0 : labels.frames[c];
    const double seconds = (double)total * sfe_frontend_period(targets->frontend);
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
    if (!sfe_dataset_has_times(dataset, utterance))
        return true;
    if (!sfe_labels_check_length(labels, seconds, error))
        return false;
    for (size_t j = 0; j < labels->count; j++) {
        const size_t phone = targets->phone_of[dataset->classes[dataset->first_row[utterance] + j]];
        const size_t first =
            sfe_frontend_frames_before(targets->frontend, labels->segments[j].start);
        const size_t stop = sfe_frontend_frames_before(targets->frontend, labels->segments[j].end);
        for (size_t t = first; phone != SFE_NO_TARGET && t < sfe_min(stop, frames); t++)
            states[t] = sfe_state_of(phone, t - first, stop - first);
    }
    return true;
}
