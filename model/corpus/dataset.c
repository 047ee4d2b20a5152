#include "model/corpus/dataset.h"

#include "common/parallel.h"
#include "model/corpus/phone_match.h"
#include "model/corpus/timit.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

void sfe_dataset_free(sfe_dataset *dataset) {
    for (size_t i = 0; i < dataset->label_room; i++)
        sfe_labels_free(&dataset->labels[i]);
    free(dataset->labels);
    free(dataset->first_row);
    free(dataset->classes);
    sfe_corpus_free(&dataset->corpus);
}

typedef struct {
    sfe_dataset *dataset; /* with labels for each utterance of the corpus, until they are packed */
    const sfe_corpus *corpus;
    const sfe_dataset_options *options;
    sfe_label_source *source;
    bool *is_transcribed; /* of each utterance of the corpus */
    sfe_error faults[SFE_MAX_THREADS];
} reading;

static bool check_name(const char *name, bool must_be_timits, sfe_error *error) {
    const char *trained, *scored;
    if (!*name)
        return sfe_fail(error, SFE_E_DATA, "the segment has no label");
    if (utf8proc_decompose((const uint8_t *)name, 0, NULL, 0, UTF8PROC_NULLTERM) < 0)
        return sfe_fail(error, SFE_E_DATA, "the label is not UTF-8");
    if (must_be_timits && !sfe_timit_fold(name, &trained, &scored))
        return sfe_fail(error, SFE_E_DATA, "'%.40s' is not one of TIMIT's 61 phones", name);
    return true;
}

static bool check_names(const sfe_labels *labels, bool must_be_timits, sfe_error *error) {
    for (size_t i = 0; i < labels->count; i++)
        if (!check_name(labels->labels[i].name, must_be_timits, error))
            return sfe_fail_at(error, "%s:%zu", labels->path, labels->labels[i].line);
    return true;
}

/* Finds the labels and, if there is a model, checks that they fit the audio. */
static bool find_labels(const reading *job, const sfe_utterance *utterance, sfe_labels *labels,
                        sfe_error *error) {
    const sfe_dataset_options *options = job->options;
    if (!sfe_label_source_find(job->source, utterance, labels, error))
        return false;
    if (!labels->path || !options->model)
        return true;
    /* The audio gives its warnings when it is used. */
    const sfe_monitor quiet = {.stop = options->monitor->stop};
    size_t frames;
    if (!sfe_count_frames(options->model, &options->audio, utterance, &frames, &quiet, error))
        return false;
    const double seconds = (double)frames * sfe_frontend_period(&options->model->frontend);
    return sfe_labels_check_length(labels, seconds, error);
}

static bool read_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    reading *job = user;
    sfe_error *fault = &job->faults[worker];
    if (find_labels(job, &job->corpus->utterances[index], &job->dataset->labels[index], fault))
        fault->code = SFE_OK;
    return sfe_monitor_check_cancel(job->options->monitor, error);
}

static bool keep_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    reading *job = user;
    sfe_labels *labels = &job->dataset->labels[index];
    sfe_monitor_progress(job->options->monitor, "labels", index + 1, job->corpus->count);
    if (job->faults[worker].code == SFE_OK) {
        const bool has_text =
            job->options->keeps_transcribed && job->corpus->utterances[index].text;
        job->is_transcribed[index] = !labels->path && has_text;
        job->dataset->transcribed += job->is_transcribed[index];
        job->dataset->unlabelled += !labels->path && !has_text;
        return true;
    }
    *error = job->faults[worker];
    sfe_labels_free(labels);
    return sfe_monitor_skip(job->options->monitor, error);
}

/* Whether the labels are meant to be TIMIT's. In a .PHN, one that is not is then a mistake. */
static bool uses_timit_phones(const reading *job) {
    bool is_marked = false;
    for (size_t i = 0; i < job->corpus->count; i++) {
        const sfe_labels *labels = &job->dataset->labels[i];
        is_marked |= labels->path && sfe_timit_set_of(&job->corpus->utterances[i]) != SFE_TIMIT_NOT;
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

/* a.flac and a.wav share their labels, and one would give away the answers for the other. */
static bool is_copy(const sfe_utterance *utterance, const sfe_labels *labels,
                    const sfe_labels *previous) {
    if (utterance->end > 0 || !labels->path || labels->count == 0 || previous->count == 0)
        return false;
    return strcmp(labels->path, previous->path) == 0 &&
           labels->labels->line == previous->labels->line;
}

/* Keeps the utterances whose labels can be used, and moves those labels to the front. */
static bool pack(const reading *job, sfe_error *error) {
    sfe_dataset *dataset = job->dataset;
    sfe_corpus *kept = &dataset->corpus;
    kept->has_folder_speakers = job->corpus->has_folder_speakers;
    for (size_t i = 0; i < job->corpus->count; i++) {
        const sfe_utterance *utterance = &job->corpus->utterances[i];
        sfe_labels *labels = &dataset->labels[i], *place = &dataset->labels[kept->count];
        const bool is_wanted = labels->path || job->is_transcribed[i];
        if (!is_wanted || (kept->count > 0 && is_copy(utterance, labels, place - 1)))
            continue;
        if (!check_names(labels, dataset->folds_phones, error)) {
            if (!sfe_monitor_skip(job->options->monitor, error))
                return false;
            continue;
        }
        if (!sfe_corpus_add(kept, utterance, error))
            return false;
        const sfe_labels unused = *place;
        *place = *labels;
        *labels = unused;
    }
    return sfe_corpus_number_speakers(kept, error);
}

/* Whether lowering a file's labels is safe. Capitals are only a habit if no phone has a small
 * letter, and some have two capitals, as SH has. SAMPA's S is not s. */
static bool may_be_lowered(const sfe_labels *labels) {
    bool is_changed = false, has_small = false, has_pair = false;
    for (const sfe_label *label = labels->labels; label < labels->labels + labels->count; label++) {
        if (sfe_is_silence(label->name) || sfe_is_unknown_word(label->name))
            continue;
        is_changed |= strcmp(label->name, label->given) != 0;
        has_small |= strpbrk(label->given, "abcdefghijklmnopqrstuvwxyz") != NULL;
        has_pair |= strspn(label->given, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") >= 2;
    }
    return !is_changed || (has_pair && !has_small);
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
    if (names->count == SFE_MAX_CLASSES)
        return sfe_fail(error, SFE_E_DATA,
                        "over the limit of %d classes; are these words, not phones?",
                        SFE_MAX_CLASSES);
    memmove(names->names + at + 1, names->names + at, (names->count++ - at) * sizeof name);
    names->names[at] = name;
    return true;
}

/* Gives each label its trained name, and drops those that have none. */
static bool take_names(sfe_dataset *dataset, sfe_labels *labels, bool keeps_case,
                       sfe_error *error) {
    size_t kept = 0;
    for (size_t j = 0; j < labels->count; j++) {
        const sfe_label *label = &labels->labels[j];
        const char *own = keeps_case ? label->given : label->name, *trained = own, *scored = own;
        if (dataset->folds_phones)
            sfe_timit_fold(own, &trained, &scored);
        if (!trained)
            continue;
        if (!add_name(&dataset->trained, trained, error) ||
            !add_name(&dataset->scored, scored, error))
            return sfe_fail_at(error, "%s:%zu", labels->path, label->line);
        labels->segments[kept] = labels->segments[j];
        labels->labels[kept++] = (sfe_label){.name = trained, .given = own, .line = label->line};
    }
    labels->count = kept;
    return true;
}

static bool number_classes(sfe_dataset *dataset, sfe_error *error) {
    const size_t count = dataset->corpus.count;
    bool keeps_case = false;
    for (size_t i = 0; !dataset->folds_phones && i < count; i++)
        keeps_case |= !may_be_lowered(&dataset->labels[i]);
    for (size_t i = 0; i < count; i++) {
        if (!take_names(dataset, &dataset->labels[i], keeps_case, error))
            return false;
        dataset->first_row[i + 1] = dataset->first_row[i] + dataset->labels[i].count;
    }
    if (dataset->trained.count < 2 && dataset->transcribed == 0)
        return sfe_fail(error, SFE_E_DATA, "the labels have fewer than two classes");
    for (size_t c = 0; c < dataset->trained.count; c++) {
        const char *trained = dataset->trained.names[c], *scored = trained;
        if (dataset->folds_phones)
            sfe_timit_fold(trained, &trained, &scored);
        dataset->scored_as[c] = (uint8_t)place_of(&dataset->scored, scored);
    }
    uint8_t *next = dataset->classes = malloc(dataset->first_row[count] + 1);
    if (!next)
        return sfe_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < dataset->labels[i].count; j++)
            *next++ = (uint8_t)place_of(&dataset->trained, dataset->labels[i].labels[j].name);
    return true;
}

static bool read_all(reading *job, sfe_error *error) {
    const sfe_dataset_options *options = job->options;
    sfe_label_options labels = options->labels;
    labels.skips_words = options->keeps_transcribed;
    job->source = sfe_label_source_open(labels, job->corpus, options->monitor, error);
    if (!job->source)
        return false;
    if (!sfe_parallel(options->threads, job->corpus->count, read_utterance, keep_utterance, job,
                      error))
        return false;
    job->dataset->folds_phones = uses_timit_phones(job);
    return pack(job, error);
}

bool sfe_dataset_read(sfe_dataset *dataset, const sfe_corpus *corpus,
                      const sfe_dataset_options *options, sfe_error *error) {
    dataset->labels = calloc(corpus->count + 1, sizeof *dataset->labels);
    dataset->first_row = calloc(corpus->count + 1, sizeof *dataset->first_row);
    if (!dataset->labels || !dataset->first_row)
        return sfe_fail_memory(error);
    dataset->label_room = corpus->count;
    reading job = {.dataset = dataset, .corpus = corpus, .options = options};
    job.is_transcribed = sfe_allocated(calloc(corpus->count + 1, sizeof(bool)), error);
    const bool is_read = job.is_transcribed && read_all(&job, error);
    sfe_label_source_close(job.source);
    free(job.is_transcribed);
    if (!is_read)
        return false;
    if (dataset->unlabelled > 0 && dataset->unlabelled == corpus->count) {
        sfe_fail_no_labels(options->labels, corpus->utterances, error);
        return sfe_fail_at(error, "0 recordings have labels; the first");
    }
    if (dataset->corpus.count == 0)
        return sfe_fail(error, SFE_E_DATA, "0 recordings have labels that can be used");
    return number_classes(dataset, error);
}
