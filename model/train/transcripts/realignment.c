#include "model/train/transcripts/realignment.h"

#include "common/parallel.h"
#include "model/align/recording.h"

#include <math.h>
#include <stdlib.h>

/* A model of little speech is unsure, so even a wrong transcript may fit it fairly well. A fit is
 * therefore also compared with the lower quartile of all the fits. */
static const double quartile_factor = 2.5, quartile_margin = 0.3;

enum { BINS = 300, BINS_A_UNIT = 100 }; /* of the fits' histogram */

typedef struct {
    const sfe_transcribed *transcribed;
    const sfe_model *model;
    bool is_last;
    float *fits; /* of each stored recording that is aligned and may fit; otherwise NAN */
    sfe_error misfits[SFE_MAX_THREADS]; /* of each worker's recording; SFE_OK if it may fit */
    size_t misfit_count;
} realigning;

typedef struct {
    const sfe_head *head;
    sfe_search *search;
} listener;

static bool push_frame(void *user, size_t frame SFE_UNUSED, float *posteriors, sfe_error *error) {
    const listener *l = user;
    sfe_score_posteriors(posteriors, l->head->log_priors, SFE_PHONE_STATES * l->head->phones);
    return sfe_search_push(l->search, posteriors, 1, error);
}

static bool align(const realigning *job, sfe_aligning *recording, sfe_error *error) {
    if (!sfe_graph_make(&recording->graph, &job->transcribed->lexicon, recording->utterance->text,
                        error))
        return false;
    listener l = {.head = &job->model->head,
                  .search = sfe_search_open(&recording->graph, SFE_ALIGN_TOLERANT, error)};
    bool ok = false;
    if (l.search && sfe_listen(job->model, recording->frames, push_frame, &l, error))
        ok = sfe_search_finish(l.search, &recording->alignment, error);
    sfe_search_close(l.search);
    return ok;
}

static bool realign_recording(void *user, size_t worker, size_t number, sfe_error *error) {
    realigning *job = user;
    const double period = sfe_frontend_period(&job->model->frontend);
    sfe_aligning recording = sfe_aligning_begin(job->transcribed, number);
    sfe_error *misfit = &job->misfits[worker];
    misfit->code = SFE_OK;
    job->fits[number] = NAN;
    if (recording.has_times)
        return true;
    if (!align(job, &recording, misfit) ||
        !sfe_alignment_check(&recording.alignment, &recording.graph, period, misfit)) {
        sfe_error_locate(misfit, "%s", sfe_utterance_name(recording.utterance));
        sfe_alignment_free(&recording.alignment);
    } else {
        job->fits[number] = recording.alignment.fit;
    }
    sfe_aligning_set_targets(&recording);
    sfe_aligning_free(&recording);
    if (misfit->code == SFE_OK || misfit->code == SFE_E_DATA)
        return true;
    *error = *misfit;
    return false;
}

/* `error` says why a recording is left out. */
static bool leave_out(realigning *job, sfe_error *error) {
    job->misfit_count++;
    return !job->is_last || sfe_monitor_skip(&job->transcribed->parallel->monitor, error);
}

static bool count_misfit(void *user, size_t worker, size_t number SFE_UNUSED, sfe_error *error) {
    realigning *job = user;
    if (job->misfits[worker].code == SFE_OK)
        return true;
    *error = job->misfits[worker];
    return leave_out(job, error);
}

static double lower_quartile(const realigning *job, size_t stored) {
    double counts[BINS] = {0}, total = 0, seen = 0;
    for (size_t u = 0; u < stored; u++)
        if (!isnan(job->fits[u]))
            counts[sfe_min((size_t)(-job->fits[u] * BINS_A_UNIT), BINS - 1)]++;
    sfe_all_reduce(job->transcribed->parallel, counts, BINS);
    for (size_t bin = 0; bin < BINS; bin++)
        total += counts[bin];
    size_t bins = 0;
    while (4 * seen < 3 * total)
        seen += counts[bins++];
    return -(double)bins / BINS_A_UNIT;
}

static bool leave_out_outliers(realigning *job, size_t stored, sfe_error *error) {
    const double quartile = lower_quartile(job, stored);
    for (size_t u = 0; u < stored; u++) {
        const bool is_outlier = job->fits[u] < quartile_factor * quartile - quartile_margin;
        if (!is_outlier)
            continue;
        const sfe_aligning unaligned = sfe_aligning_begin(job->transcribed, u);
        sfe_aligning_set_targets(&unaligned);
        sfe_error_set(error, SFE_E_DATA,
                      "%s: the transcript does not fit the audio: its fit is %.2f, and most are "
                      "over %.2f",
                      sfe_utterance_name(unaligned.utterance), job->fits[u], quartile);
        if (!leave_out(job, error))
            return false;
    }
    return true;
}

bool sfe_realign(const sfe_transcribed *transcribed, const sfe_model *model, bool is_last,
                 sfe_error *error) {
    const sfe_parallel_context *parallel = transcribed->parallel;
    const size_t stored = sfe_frame_store_utterance_count(transcribed->store);
    realigning job = {.transcribed = transcribed, .model = model, .is_last = is_last};
    job.fits = sfe_allocated(calloc(stored + 1, sizeof *job.fits), error);
    if (!job.fits)
        return false;
    bool ok = sfe_parallel(parallel->threads, stored, realign_recording, count_misfit, &job, error);
    if (ok)
        ok = leave_out_outliers(&job, stored, error);
    free(job.fits);
    if (!ok)
        return false;
    const size_t all = transcribed->dataset->transcribed;
    double misfits = (double)job.misfit_count;
    sfe_all_reduce(parallel, &misfits, 1);
    sfe_monitor_inform(&parallel->monitor, "realigned %zu transcripts, of which %.0f do not fit",
                       all, misfits);
    if (!is_last || 2 * misfits <= (double)all)
        return true;
    return sfe_fail(error, SFE_E_MODEL,
                    "most transcripts do not fit their audio; are they paired with the right "
                    "recordings, and does the dictionary suit their language?");
}
