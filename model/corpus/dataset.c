#include "model/corpus/dataset.h"

#include "common/text.h"
#include "model/corpus/timit.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

void sfe_dataset_free(sfe_dataset *dataset) {
    for (size_t i = 0; i < dataset->label_room; i++)
        sfe_labels_free(&dataset->labels[i]);
    free(dataset->labels);
    free(dataset->first_row);
    free(dataset->classes);
    sfe_corpus_free(&dataset->corpus);
}

/* Marks the utterances that have labels. */
static bool read_labels(sfe_dataset *dataset, const sfe_corpus *corpus, const char *label_folder,
                        bool *keep, sfe_error *error) {
    sfe_labels *labels = dataset->labels;
    for (size_t i = 0; i < corpus->count; i++) {
        const sfe_utterance *utterance = &corpus->utterances[i];
        if (!sfe_labels_find(labels, utterance, label_folder, error))
            return false;
        dataset->unlabelled += !labels->path;
        /* a.flac and a.wav share their labels, and one would give away the answers for the other.
         */
        const bool is_copy = labels > dataset->labels && labels->path && utterance->end == 0 &&
                             strcmp(labels->path, labels[-1].path) == 0;
        if (is_copy)
            sfe_labels_free(labels);
        keep[i] = labels->path != NULL;
        labels += keep[i];
    }
    return true;
}

static bool gather(sfe_dataset *dataset, const sfe_corpus *corpus, const char *label_folder,
                   sfe_error *error) {
    dataset->labels = calloc(corpus->count + 1, sizeof *dataset->labels);
    if (!dataset->labels)
        return sfe_fail_memory(error);
    dataset->label_room = corpus->count;
    bool *keep = calloc(corpus->count + 1, sizeof *keep);
    if (!keep)
        return sfe_fail_memory(error);
    bool ok = false;
    if (!read_labels(dataset, corpus, label_folder, keep, error))
        goto done;
    ok = sfe_corpus_subset(&dataset->corpus, corpus, keep, error);
done:
    free(keep);
    return ok;
}

#define fail_at_label(labels, label, error, ...)                                                   \
    (sfe_error_set(error, SFE_E_DATA, __VA_ARGS__),                                                \
     sfe_fail_at(error, "%s:%zu", (labels)->path, (label)->line))

/* Whether the labels are meant to be TIMIT's. In a .PHN, one that is not is then a mistake. */
static bool uses_timit_phones(const sfe_dataset *dataset) {
    bool is_marked = false;
    for (size_t i = 0; i < dataset->corpus.count; i++) {
        const sfe_labels *labels = &dataset->labels[i];
        is_marked |= sfe_timit_set_of(&dataset->corpus.utterances[i]) != SFE_TIMIT_NOT;
        for (size_t j = 0; j < labels->count; j++) {
            const char *trained, *scored;
            is_marked |= strcmp(labels->labels[j].name, "h#") == 0;
            if (!sfe_text_ends_with(labels->path, ".phn") &&
                !sfe_timit_fold(labels->labels[j].name, &trained, &scored))
                return false;
        }
    }
    return is_marked;
}

/* The index of the name, or of the place where it belongs. */
static size_t place_of(const sfe_names *names, const char *name) {
    size_t at = 0;
    while (at < names->count && strcmp(names->names[at], name) < 0)
        at++;
    return at;
}

static bool add_name(sfe_names *names, const char *name, sfe_error *error) {
    const size_t at = place_of(names, name);
    if (at < names->count && strcmp(names->names[at], name) == 0)
        return true;
    json_t *text = json_string(name);
    const bool is_utf8 = text != NULL;
    json_decref(text);
    if (!is_utf8)
        return sfe_fail(error, SFE_E_DATA, "the label is not UTF-8");
    if (names->count == SFE_MAX_CLASSES)
        return sfe_fail(error, SFE_E_DATA,
                        "over the limit of %d classes; are these words, not phones?",
                        SFE_MAX_CLASSES);
    memmove(names->names + at + 1, names->names + at, (names->count++ - at) * sizeof name);
    names->names[at] = name;
    return true;
}

/* Gives each label its trained name, and drops those that have none. */
static bool take_names(sfe_dataset *dataset, sfe_labels *labels, sfe_error *error) {
    size_t kept = 0;
    for (size_t j = 0; j < labels->count; j++) {
        const sfe_label *label = &labels->labels[j];
        const char *trained = label->name, *scored = label->name;
        if (!*label->name)
            return fail_at_label(labels, label, error, "the segment has no label");
        if (dataset->folds_phones && !sfe_timit_fold(label->name, &trained, &scored))
            return fail_at_label(labels, label, error, "'%.40s' is not one of TIMIT's 61 phones",
                                 label->name);
        if (!trained)
            continue;
        if (!add_name(&dataset->trained, trained, error) ||
            !add_name(&dataset->scored, scored, error))
            return sfe_fail_at(error, "%s:%zu", labels->path, label->line);
        labels->segments[kept] = labels->segments[j];
        labels->labels[kept++] =
            (sfe_label){.name = trained, .given = label->name, .line = label->line};
    }
    labels->count = kept;
    return true;
}

static bool number_classes(sfe_dataset *dataset, sfe_error *error) {
    const size_t count = dataset->corpus.count;
    dataset->folds_phones = uses_timit_phones(dataset);
    dataset->first_row = sfe_allocated(calloc(count + 1, sizeof(size_t)), error);
    if (!dataset->first_row)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!take_names(dataset, &dataset->labels[i], error))
            return false;
        dataset->first_row[i + 1] = dataset->first_row[i] + dataset->labels[i].count;
    }
    if (dataset->trained.count < 2)
        return sfe_fail(error, SFE_E_DATA, "the labels have fewer than two classes");
    for (size_t c = 0; c < dataset->trained.count; c++) {
        const char *trained = dataset->trained.names[c], *scored = trained;
        if (dataset->folds_phones)
            sfe_timit_fold(trained, &trained, &scored);
        dataset->scored_as[c] = (uint8_t)place_of(&dataset->scored, scored);
    }
    uint8_t *class = dataset->classes = sfe_allocated(malloc(dataset->first_row[count] + 1), error);
    for (size_t i = 0; class && i < count; i++)
        for (size_t j = 0; j < dataset->labels[i].count; j++)
            *class ++ = (uint8_t)place_of(&dataset->trained, dataset->labels[i].labels[j].name);
    return dataset->classes != NULL;
}

bool sfe_dataset_read(sfe_dataset *dataset, const sfe_corpus *corpus, const char *label_folder,
                      sfe_error *error) {
    if (!gather(dataset, corpus, label_folder, error))
        return false;
    if (dataset->corpus.count == 0)
        return sfe_fail(error, SFE_E_DATA, "0 recordings have labels (.PHN, .TextGrid or .lab)");
    return number_classes(dataset, error);
}
