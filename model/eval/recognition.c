#include "model/eval/recognition.h"

#include "model/corpus/phone_match.h"
#include "model/corpus/timit.h"
#include "model/phones/edit_distance.h"

#include <string.h>

/* Phones that are aligned at once, which keeps the time linear on a long recording. */
enum { BLOCK_PHONES = SFE_MAX_TRUE_PHONES / 2 };

typedef struct {
    const sfe_dataset *dataset;
    const sfe_labels *labels;
    const uint8_t *classes; /* of those labels */
    const sfe_model *model;
    const char *truths[SFE_MAX_CLASSES]; /* of each class; NULL for an unknown word */
    bool has_closures;                   /* A head that learned from TIMIT has them. */
    size_t frame, segment, heard_segment;
    sfe_buffer heard, middles; /* the name of each phone, and its time in seconds */
    sfe_recognition_score *score;
} scoring;

/* A dictionary writes a flap as t. */
static const char *folded(const scoring *job, const char *name) {
    const char *trained, *scored;
    if (!job->dataset->folds_phones || !sfe_timit_fold(name, &trained, &scored) || !scored)
        return sfe_is_silence(name) ? "sil" : name;
    return !job->has_closures && strcmp(scored, "dx") == 0 ? "t" : scored;
}

/* A dictionary has no closures: they are part of their stops. Returns NULL for any other label. */
static const char *stop_of(const scoring *job, size_t segment, bool *is_released) {
    static const char *const stops[][3] = {{"pcl", "p", "p"},  {"tcl", "t", "ch"},
                                           {"kcl", "k", "k"},  {"bcl", "b", "b"},
                                           {"dcl", "d", "jh"}, {"gcl", "g", "g"}};
    if (!job->dataset->folds_phones || job->has_closures)
        return NULL;
    const sfe_label *label = &job->labels->labels[segment];
    const char *next = segment + 1 < job->labels->count ? label[1].given : "";
    for (size_t i = 0; i < SFE_COUNT(stops); i++) {
        if (strcasecmp(label->given, stops[i][0]) == 0) {
            const char *stop = strcasecmp(next, stops[i][2]) == 0 ? stops[i][2] : stops[i][1];
            *is_released = strcasecmp(next, stop) == 0;
            return stop;
        }
    }
    return NULL;
}

/* NULL for an unknown word. */
static const char *truth_of(const scoring *job, size_t segment, bool *is_released) {
    const char *stop = stop_of(job, segment, is_released);
    return stop ? stop : job->truths[job->classes[segment]];
}

/* Spells each class as the head does, where the head has it. */
static void name_truths(scoring *job) {
    const sfe_dataset *dataset = job->dataset;
    const sfe_head *head = &job->model->head;
    size_t phone_of[SFE_MAX_CLASSES];
    sfe_match_phones(head, dataset->scored.names, dataset->scored.count, phone_of);
    for (size_t p = 0; p < head->phones; p++)
        job->has_closures |= strcmp(head->names[p], "cl") == 0;
    for (size_t c = 0; c < dataset->trained.count; c++) {
        const char *name = dataset->scored.names[dataset->scored_as[c]];
        const size_t p = phone_of[dataset->scored_as[c]];
        if (!sfe_is_unknown_word(name))
            job->truths[c] = folded(job, p < head->phones ? head->names[p] : name);
    }
}

/* The truth at a time, or NULL. `segment` keeps the place between calls, whose times only rise. */
static const char *truth_at(const scoring *job, double seconds, size_t *segment) {
    const sfe_labels *labels = job->labels;
    while (*segment < labels->count && labels->segments[*segment].end <= seconds)
        ++*segment;
    if (*segment == labels->count || labels->segments[*segment].start > seconds)
        return NULL;
    return truth_of(job, *segment, &(bool){false});
}

static bool score_frames(void *user, const float *rows, size_t count, size_t width,
                         sfe_error *error SFE_UNUSED) {
    scoring *job = user;
    const sfe_frontend *frontend = &job->model->frontend;
    for (const float *row = rows; row < rows + count * width; row += width) {
        const size_t centre = job->frame++ * frontend->frame_shift + frontend->frame_length / 2;
        const char *truth = truth_at(job, (double)centre / (double)frontend->rate, &job->segment);
        size_t best = 0;
        for (size_t p = 0; p < width; p++)
            best = row[p] > row[best] ? p : best;
        job->score->frames += truth != NULL;
        job->score->frames_right +=
            truth && strcmp(truth, folded(job, job->model->head.names[best])) == 0;
    }
    return true;
}

/* Where the labels say nothing, no phone is wrong. TIMIT's gaps are only its dropped q. */
static bool keep_phone(void *user, const sfe_recognised *recognised, sfe_error *error) {
    scoring *job = user;
    const char *name = folded(job, recognised->name);
    const double middle = (recognised->time.start + recognised->time.end) / 2;
    const bool is_labelled =
        job->dataset->folds_phones || truth_at(job, middle, &job->heard_segment);
    if (sfe_is_silence(name) || !is_labelled)
        return true;
    if (!sfe_buffer_append(&job->heard, &name, sizeof name, error))
        return false;
    return sfe_buffer_append(&job->middles, &middle, sizeof middle, error);
}

static void score_phones(const scoring *job) {
    const char *const *heard = sfe_buffer_data(&job->heard);
    const double *middles = sfe_buffer_data(&job->middles);
    const size_t heard_count = sfe_buffer_size(&job->heard) / sizeof *heard;
    const char *truth[BLOCK_PHONES];
    for (size_t i = 0, count = 0, used = 0; i < job->labels->count; i++) {
        bool is_released = false;
        truth[count] = truth_of(job, i, &is_released);
        if (truth[count] && !sfe_is_silence(truth[count]) && !is_released)
            count++;
        const bool is_last = i + 1 == job->labels->count;
        if (count < BLOCK_PHONES && !is_last)
            continue;
        size_t stop = used;
        while (stop < heard_count && (is_last || middles[stop] < job->labels->segments[i].end))
            stop++;
        job->score->phones += count;
        job->score->phone_errors +=
            stop > used ? sfe_edit_distance(truth, count, heard + used, stop - used) : count;
        used = stop;
        count = 0;
    }
}

bool sfe_recognition_suits(const sfe_head *head, const sfe_dataset *dataset) {
    size_t phone_of[SFE_MAX_CLASSES];
    bool is_known[SFE_MAX_CLASSES];
    sfe_match_phones(head, dataset->scored.names, dataset->scored.count, phone_of);
    for (size_t c = 0; c < dataset->scored.count; c++) {
        const char *name = dataset->scored.names[c];
        is_known[c] =
            phone_of[c] < head->phones || sfe_is_silence(name) || sfe_is_unknown_word(name);
    }
    size_t known = 0;
    for (size_t row = 0; row < sfe_dataset_rows(dataset); row++)
        known += is_known[dataset->scored_as[dataset->classes[row]]];
    return head->phones > 0 && 10 * known >= 9 * sfe_dataset_rows(dataset);
}

bool sfe_recognition_score_one(sfe_extraction extraction, const sfe_dataset *dataset,
                               size_t utterance, sfe_recognition_score *score, sfe_error *error) {
    scoring job = {.dataset = dataset,
                   .labels = &dataset->labels[utterance],
                   .classes = dataset->classes + dataset->first_row[utterance],
                   .model = extraction.model,
                   .score = score};
    name_truths(&job);
    extraction.options = sfe_options_for(extraction.options, &sfe_stage_posteriors);
    extraction.options.gives_phones = true;
    const sfe_extract_sinks sinks = {.rows = {score_frames, &job}, .phones = {keep_phone, &job}};
    const bool ok =
        sfe_extraction_run(&extraction, &dataset->corpus.utterances[utterance], sinks, error);
    if (ok)
        score_phones(&job);
    sfe_buffer_free(&job.heard);
    sfe_buffer_free(&job.middles);
    return ok;
}
