#include "model/train/transcripts/realignment.h"

#include "common/parallel.h"
#include "model/align/recording.h"

typedef struct {
    const sfe_transcribed *transcribed;
    const sfe_model *model;
    bool is_last;
    sfe_error misfits[SFE_MAX_THREADS]; /* of each worker's recording; SFE_OK if it fits */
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
    if (recording.has_times)
        return true;
    if (!align(job, &recording, misfit) ||
        !sfe_alignment_check(&recording.alignment, &recording.graph, period, misfit)) {
        sfe_error_locate(misfit, "%s", sfe_utterance_name(recording.utterance));
        sfe_alignment_free(&recording.alignment);
    }
    sfe_aligning_set_targets(&recording);
    sfe_aligning_free(&recording);
    if (misfit->code == SFE_OK || misfit->code == SFE_E_DATA)
        return true;
    *error = *misfit;
    return false;
}

static bool count_misfit(void *user, size_t worker, size_t number SFE_UNUSED, sfe_error *error) {
    realigning *job = user;
    if (job->misfits[worker].code == SFE_OK)
        return true;
    job->misfit_count++;
    *error = job->misfits[worker];
    return !job->is_last || sfe_monitor_skip(&job->transcribed->parallel->monitor, error);
}

bool sfe_realign(const sfe_transcribed *transcribed, const sfe_model *model, bool is_last,
                 sfe_error *error) {
    const sfe_parallel_context *parallel = transcribed->parallel;
    const size_t stored = sfe_frame_store_utterance_count(transcribed->store);
    realigning job = {.transcribed = transcribed, .model = model, .is_last = is_last};
    if (!sfe_parallel(parallel->threads, stored, realign_recording, count_misfit, &job, error))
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
