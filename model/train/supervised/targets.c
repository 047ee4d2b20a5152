#include "model/train/supervised/targets.h"

#include "model/corpus/phone_match.h"

#include <assert.h>
#include <string.h>

static_assert((int)SFE_MAX_CLASSES <= (int)SFE_MAX_PHONES, "every class may become a phone");

enum { MIN_PHONE_FRAMES = 30, MIN_SECONDS = 10 };

/* Counts the frames of each class under the one that it is joined to. */
static void count_frames(const sfe_targets *targets, const size_t *joined_to, size_t *frames) {
    const sfe_dataset *dataset = targets->dataset;
    for (size_t i = 0; i < dataset->corpus.count; i++) {
        for (size_t j = 0; j < dataset->labels[i].count; j++) {
            const sfe_segment segment = dataset->labels[i].segments[j];
            const size_t class = dataset->classes[dataset->first_row[i] + j];
            frames[joined_to[class]] +=
                sfe_frontend_frames_before(targets->frontend, segment.end) -
                sfe_frontend_frames_before(targets->frontend, segment.start);
        }
    }
}

static size_t first_index_of(const size_t *values, size_t value) {
    size_t index = 0;
    while (values[index] != value)
        index++;
    return index;
}

/* A label loses the stress or position that the starting head's phone lacks. */
static void add_phone(sfe_targets *targets, const char *label, const sfe_head *start,
                      size_t match) {
    const char *own = match < start->phones ? start->names[match] : label;
    const size_t length = strlen(strncasecmp(label, own, strlen(own)) == 0 ? own : label);
    memcpy(targets->spellings[targets->phones], label, length);
    targets->names[targets->phones] = targets->spellings[targets->phones];
    targets->known_as[targets->phones++] = match;
}

bool sfe_targets_choose(sfe_targets *targets, const sfe_dataset *dataset, const sfe_head *start,
                        const sfe_frontend *frontend, const sfe_monitor *monitor,
                        sfe_error *error) {
    *targets = (sfe_targets){.dataset = dataset, .frontend = frontend};
    size_t matches[SFE_MAX_CLASSES], joined_to[SFE_MAX_CLASSES] = {0};
    sfe_match_phones(start, dataset->trained.names, dataset->trained.count, matches);
    for (size_t c = 0; c < dataset->trained.count; c++)
        joined_to[c] = matches[c] < start->phones ? first_index_of(matches, matches[c]) : c;
    size_t frames[SFE_MAX_CLASSES] = {0}, total = 0;
    char rare[800] = "";
    count_frames(targets, joined_to, frames);
    for (size_t c = 0; c < dataset->trained.count; c++) {
        const char *name = dataset->trained.names[c];
        targets->phone_of[c] = joined_to[c] < c ? targets->phone_of[joined_to[c]] : SFE_NO_STATE;
        if (strlen(name) > SFE_MAX_PHONE_BYTES)
            return sfe_fail(error, SFE_E_DATA,
                            "the label '%.40s...' is over the limit of %d bytes; is it a phone?",
                            name, SFE_MAX_PHONE_BYTES);
        if (joined_to[c] < c || sfe_is_unknown_word(name))
            continue;
        if (frames[c] < MIN_PHONE_FRAMES) {
            sfe_text_append(rare, sizeof rare, "%s%s (%zu)", *rare ? ", " : "", name, frames[c]);
            continue;
        }
        targets->phone_of[c] = (uint16_t)targets->phones;
        targets->frames[targets->phones] = frames[c];
        add_phone(targets, name, start, matches[c]);
        total += frames[c];
    }
    const double seconds = (double)total * sfe_frontend_period(frontend);
    if (targets->phones < 2 || seconds < MIN_SECONDS)
        return sfe_fail(
            error, SFE_E_DATA,
            "too few labels: %.1f s in %zu classes of %d frames or more; training needs "
            "%d s and 2 classes, and does well from ten minutes",
            seconds, targets->phones, MIN_PHONE_FRAMES, MIN_SECONDS);
    if (*rare)
        sfe_monitor_inform(monitor, "warning: left out, as they have under %d frames each: %s",
                           MIN_PHONE_FRAMES, rare);
    targets->silence = sfe_find_silence(targets->names, targets->phones);
    return true;
}

void sfe_targets_label(const sfe_targets *targets, size_t utterance, size_t frames,
                       uint16_t *states) {
    const sfe_dataset *dataset = targets->dataset;
    const sfe_labels *labels = &dataset->labels[utterance];
    for (size_t t = 0; t < frames; t++)
        states[t] = SFE_NO_STATE;
    for (size_t j = 0; j < labels->count; j++) {
        const size_t phone = targets->phone_of[dataset->classes[dataset->first_row[utterance] + j]];
        const size_t first =
            sfe_frontend_frames_before(targets->frontend, labels->segments[j].start);
        const size_t stop = sfe_frontend_frames_before(targets->frontend, labels->segments[j].end);
        for (size_t t = first; phone != SFE_NO_STATE && t < sfe_min(stop, frames); t++) {
            const size_t third = SFE_PHONE_STATES * (2 * (t - first) + 1) / (2 * (stop - first));
            states[t] = (uint16_t)(SFE_PHONE_STATES * phone + third);
        }
    }
}

/* Turns counts into probabilities. Half a count more leaves nothing impossible. */
static void smooth(float *counts, size_t size) {
    double total = 0;
    for (size_t i = 0; i < size; i++)
        total += counts[i] + 0.5;
    for (size_t i = 0; i < size; i++)
        counts[i] = (float)((counts[i] + 0.5) / total);
}

static void estimate_bigram(const sfe_targets *targets, float *bigram) {
    const sfe_dataset *dataset = targets->dataset;
    for (size_t i = 0; i < dataset->corpus.count; i++) {
        for (size_t row = dataset->first_row[i] + 1; row < dataset->first_row[i + 1]; row++) {
            const size_t from = targets->phone_of[dataset->classes[row - 1]];
            const size_t to = targets->phone_of[dataset->classes[row]];
            if (from != SFE_NO_STATE && to != SFE_NO_STATE)
                bigram[from * targets->phones + to]++;
        }
    }
    for (size_t p = 0; p < targets->phones; p++)
        smooth(bigram + p * targets->phones, targets->phones);
}

void sfe_targets_store(const sfe_targets *targets, sfe_tensor_file *model) {
    const size_t phones = targets->phones;
    float *priors =
        sfe_tensor_file_add(model, "head.priors", SFE_VECTOR, SFE_PHONE_STATES * phones);
    float *bigram = sfe_tensor_file_add(model, "head.bigram", phones, phones);
    if (!priors || !bigram)
        return;
    for (size_t p = 0; p < phones; p++)
        for (size_t s = 0; s < SFE_PHONE_STATES; s++)
            priors[SFE_PHONE_STATES * p + s] = (float)targets->frames[p] / SFE_PHONE_STATES;
    smooth(priors, SFE_PHONE_STATES * phones);
    estimate_bigram(targets, bigram);
    sfe_head_store_names(model, targets->names, phones);
}
