#include "model/train/supervised/phone_set.h"

#include "model/corpus/phone_match.h"

#include <ctype.h>
#include <math.h>

bool sfe_phones_agree(const sfe_head *head, sfe_label_counts labels) {
    size_t matches[SFE_MAX_PHONES], speech = 0, known = 0;
    sfe_match_phones(head, labels.names, labels.count, matches);
    for (size_t c = 0; c < labels.count; c++) {
        if (sfe_is_silence(labels.names[c]) || sfe_is_unknown_word(labels.names[c]))
            continue;
        speech += labels.frames[c];
        known += matches[c] < head->phones ? labels.frames[c] : 0;
    }
    return known > 0 && 10 * known >= 9 * speech;
}

/* Labels may draw finer distinctions than the head does, as TIMIT's do. They are still its language
 * if they have the phones of nearly all the speech that it learned from. */
static bool covers_head(const sfe_head *head, const size_t *matches, size_t count) {
    double speech = 0, covered = 0;
    for (size_t s = 0; s < SFE_PHONE_STATES * head->phones; s++) {
        const size_t phone = s / SFE_PHONE_STATES;
        const double share = phone == head->silence ? 0 : expf(head->log_priors[s]);
        bool is_covered = false;
        for (size_t c = 0; c < count; c++)
            is_covered |= matches[c] == phone;
        speech += share;
        covered += is_covered ? share : 0;
    }
    return covered > 0.8 * speech;
}

typedef struct {
    sfe_phone_set *set;
    sfe_label_counts labels;
    const sfe_head *start;
    size_t matches[SFE_MAX_PHONES]; /* of each label, in that head */
    uint16_t *phone_of;
} choosing;

static bool is_known(const choosing *job, size_t label) {
    return job->matches[label] < job->start->phones;
}

static bool is_same_phone(const choosing *job, size_t a, size_t b) {
    return a == b || (is_known(job, a) && job->matches[a] == job->matches[b]);
}

static size_t first_label_of(const choosing *job, size_t label) {
    size_t first = 0;
    while (!is_same_phone(job, first, label))
        first++;
    return first;
}

static size_t frames_of(const choosing *job, size_t label) {
    size_t frames = 0;
    for (size_t c = 0; c < job->labels.count; c++)
        frames += is_same_phone(job, c, label) ? job->labels.frames[c] : 0;
    return frames;
}

/* A label loses the stress or position that the starting head's phone lacks. */
static void name_phone(const choosing *job, size_t phone, size_t label) {
    const char *name = job->labels.names[label];
    const char *own = is_known(job, label) ? job->start->names[job->matches[label]] : name;
    const size_t length = strlen(strncasecmp(name, own, strlen(own)) == 0 ? own : name);
    snprintf(job->set->spellings[phone], sizeof job->set->spellings[phone], "%.*s", (int)length,
             name);
    job->set->known_as[phone] = is_known(job, label) ? job->matches[label] : SIZE_MAX;
    job->phone_of[label] = (uint16_t)phone;
}

/* A phone that no label names takes the labels' letter case, since a mixture of cases would mean
 * that they distinguish phones. */
static void keep_all_phones(const choosing *job) {
    const sfe_head *start = job->start;
    int (*recase)(int) = NULL;
    for (size_t c = 0; c < job->labels.count; c++) {
        const char first = *job->labels.names[c];
        const bool is_speech = is_known(job, c) && job->matches[c] != start->silence;
        if (is_speech && first != *start->names[job->matches[c]])
            recase = isupper((unsigned char)first) ? toupper : tolower;
    }
    for (size_t p = 0; p < start->phones; p++) {
        char *name = job->set->spellings[p];
        snprintf(name, sizeof job->set->spellings[p], "%s", start->names[p]);
        for (; recase && *name; name++)
            *name = (char)recase((unsigned char)*name);
        job->set->known_as[p] = p;
    }
    job->set->kept = job->set->count = start->phones;
}

/* `rare` lists those that are left out. */
static bool add_label(const choosing *job, size_t label, char *rare, size_t rare_size,
                      sfe_error *error) {
    const char *name = job->labels.names[label];
    const size_t first = first_label_of(job, label), frames = frames_of(job, label);
    job->phone_of[label] = first < label ? job->phone_of[first] : SFE_NO_TARGET;
    if (strlen(name) > SFE_MAX_PHONE_BYTES)
        return sfe_fail(error, SFE_E_DATA,
                        "the label '%.40s...' is over the limit of %d bytes; is it a phone?", name,
                        SFE_MAX_PHONE_BYTES);
    if (first < label || sfe_is_unknown_word(name))
        return true;
    if (job->set->kept && is_known(job, label))
        name_phone(job, job->matches[label], label);
    else if (frames < SFE_MIN_PHONE_FRAMES)
        sfe_text_append(rare, rare_size, "%s%s (%zu)", *rare ? ", " : "", name, frames);
    else if (job->set->count < SFE_MAX_PHONES)
        name_phone(job, job->set->count++, label);
    else
        return sfe_fail(error, SFE_E_DATA,
                        "with those of the initial model, its phones are over the limit of %d",
                        SFE_MAX_PHONES);
    return true;
}

bool sfe_phone_set_choose(sfe_phone_set *set, sfe_label_counts labels, const sfe_head *start,
                          uint16_t *phone_of, const sfe_monitor *monitor, sfe_error *error) {
    choosing job = {.set = set, .labels = labels, .start = start, .phone_of = phone_of};
    char rare[800] = "";
    *set = (sfe_phone_set){0};
    sfe_match_phones(start, labels.names, labels.count, job.matches);
    if (sfe_phones_agree(start, labels) || covers_head(start, job.matches, labels.count))
        keep_all_phones(&job);
    for (size_t c = 0; c < labels.count; c++)
        if (!add_label(&job, c, rare, sizeof rare, error))
            return false;
    if (*rare)
        sfe_monitor_inform(monitor, "warning: left out, as they have under %d frames each: %s",
                           SFE_MIN_PHONE_FRAMES, rare);
    for (size_t p = 0; p < set->count; p++)
        set->names[p] = set->spellings[p];
    set->silence = sfe_find_silence(set->names, set->count);
    return true;
}
