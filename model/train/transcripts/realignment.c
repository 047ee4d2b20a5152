#include "model/train/transcripts/realignment.h"

#include "common/parallel.h"
#include "model/align/recording.h"

#include <math.h>
#include <stdlib.h>

/* A model of little speech is unsure, so even a wrong transcript may fit it fairly well. A fit is
 * therefore also compared with the lower quartile of all the fits. */
static const double quartile_factor = 2.5, quartile_margin = 0.3, highest_outlier = -1.5;

/* Where a transcript goes wrong, the speech this near is not learned from. */
static const double suspect_seconds = 2;

enum { BINS = 300, BINS_A_UNIT = 100 }; /* of the fits' histogram */

typedef struct {
    const sfe_transcribed *transcribed;
    const sfe_model *model;
    sfe_realignment kind;
    float *fits; /* of each stored recording that is aligned and may fit; otherwise NAN */
    sfe_error misfits[SFE_MAX_THREADS]; /* of each worker's recording; SFE_OK if it may fit */
    size_t misfit_count, lost_count;    /* The second are those that are left out whole. */
    bool is_lost[SFE_MAX_THREADS];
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

static void drop_targets(const sfe_aligning *recording, size_t first, size_t stop) {
    for (size_t t = first; t < sfe_min(stop, recording->frames.count); t++)
        recording->targets[t] = SFE_NO_TARGET;
}

/* A long recording keeps the parts that fit. Returns the frames that it loses. */
static size_t drop_suspects(const sfe_aligning *recording, double period) {
    const sfe_alignment *a = &recording->alignment;
    const size_t margin = (size_t)(suspect_seconds / period), frames = recording->frames.count;
    size_t dropped = 0, done = 0;
    for (size_t p = 0; p < a->phone_count; p++) {
        if (!a->phones[p].is_suspect)
            continue;
        const size_t first =
            sfe_max(done, a->phones[p].first - sfe_min(margin, a->phones[p].first));
        done = sfe_min(a->phones[p].stop + margin, frames);
        drop_targets(recording, first, done);
        dropped += done - first;
    }
    if (dropped > 0 && 3 * dropped < frames)
        return dropped;
    drop_targets(recording, 0, frames);
    return frames;
}

static bool realign_recording(void *user, size_t worker, size_t number, sfe_error *error) {
    realigning *job = user;
    const double period = sfe_frontend_period(&job->model->frontend);
    sfe_aligning recording = sfe_aligning_begin(job->transcribed, number);
    const char *name = sfe_utterance_name(recording.utterance);
    sfe_error *misfit = &job->misfits[worker];
    misfit->code = SFE_OK;
    job->fits[number] = NAN;
    if (recording.has_times)
        return true;
    const bool is_aligned = align(job, &recording, misfit);
    sfe_aligning_set_targets(&recording);
    if (is_aligned && sfe_alignment_check(&recording.alignment, &recording.graph, period, misfit)) {
        job->fits[number] = recording.alignment.fit;
    } else {
        const size_t dropped = drop_suspects(&recording, period);
        job->is_lost[worker] = dropped == recording.frames.count;
        if (job->is_lost[worker])
            sfe_error_locate(misfit, "%s", name);
        else
            sfe_error_locate(misfit, "%.0f s of %s", (double)dropped * period, name);
    }
    sfe_aligning_free(&recording);
    if (misfit->code == SFE_OK || misfit->code == SFE_E_DATA)
        return sfe_monitor_check_cancel(&job->transcribed->parallel->monitor, error);
    *error = *misfit;
    return false;
}

/* `error` says why a recording, or a part of it, is left out. */
static bool leave_out(realigning *job, bool is_whole, sfe_error *error) {
    job->misfit_count++;
    job->lost_count += is_whole;
    return !job->kind.is_last || sfe_monitor_skip(&job->transcribed->parallel->monitor, error);
}

static bool count_misfit(void *user, size_t worker, size_t number SFE_UNUSED, sfe_error *error) {
    realigning *job = user;
    if (job->misfits[worker].code == SFE_OK)
        return true;
    *error = job->misfits[worker];
    return leave_out(job, job->is_lost[worker], error);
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
    const double least = fmin(quartile_factor * quartile - quartile_margin, highest_outlier);
    for (size_t u = 0; u < stored; u++) {
        if (isnan(job->fits[u]) || job->fits[u] >= least)
            continue;
        const sfe_aligning unaligned = sfe_aligning_begin(job->transcribed, u);
        drop_targets(&unaligned, 0, unaligned.frames.count);
        sfe_error_set(error, SFE_E_DATA,
                      "%s: the transcript does not fit the audio: its fit is %.2f, and most are "
                      "over %.2f",
                      sfe_utterance_name(unaligned.utterance), job->fits[u], quartile);
        if (!leave_out(job, true, error))
            return false;
    }
    return true;
}

static bool align_all(realigning *job, sfe_error *error) {
    const size_t stored = sfe_frame_store_utterance_count(job->transcribed->store);
    job->fits = sfe_allocated(calloc(stored + 1, sizeof *job->fits), error);
    if (!job->fits)
        return false;
    const size_t threads = job->transcribed->parallel->threads;
    bool ok = sfe_parallel(threads, stored, realign_recording, count_misfit, job, error);
    if (ok && job->kind.is_from_flat_start)
        ok = leave_out_outliers(job, stored, error);
    free(job->fits);
    return ok;
}

bool sfe_realign(const sfe_transcribed *transcribed, const sfe_model *model, sfe_realignment kind,
                 sfe_error *error) {
    const size_t all = transcribed->dataset->transcribed;
    realigning job = {.transcribed = transcribed, .model = model, .kind = kind};
    if (!align_all(&job, error))
        return false;
    double counts[] = {(double)job.misfit_count, (double)job.lost_count};
    sfe_all_reduce(transcribed->parallel, counts, SFE_COUNT(counts));
    sfe_monitor_inform(&transcribed->parallel->monitor,
                       "realigned %zu transcripts, of which %.0f do not fit", all, counts[0]);
    const bool is_hopeless = counts[1] == (double)transcribed->dataset->corpus.count;
    if (!is_hopeless && (!kind.is_last || 2 * counts[1] <= (double)all))
        return true;
    return sfe_fail(error, SFE_E_MODEL,
                    "most transcripts do not fit their audio; are they paired with the right "
                    "recordings, and does the dictionary suit their language?%s",
                    kind.is_from_flat_start
                        ? " Without --init, some recordings must be only a sentence or two long"
                        : "");
}
