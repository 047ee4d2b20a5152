#include "model/train/transcripts/flat_start.h"

#include "common/parallel.h"
#include "dsp/deltas.h"
#include "model/align/search.h"
#include "model/train/transcripts/even_spread.h"
#include "model/train/transcripts/gaussians.h"

#include <stdlib.h>

/* Each pass takes in this much more of the speech. The shortest recordings come first, since an
 * even spread is least wrong there. */
static const double seconds_a_pass = 300;

/* This brings the scores about as close as a network's, as the cost of an unknown word needs. */
static const float score_scale = 0.2f;

typedef struct {
    size_t number, frames;
} ranked_recording;

typedef struct {
    const sfe_transcribed *transcribed;
    sfe_frontend frontend; /* with no CMVN, and only the context of the deltas */
    ranked_recording *shortest_first;
    sfe_gaussians gaussians;
    bool has_gaussians, is_last_pass;
    size_t sum_count;
    double *sums, *own_sums; /* The second has a set for each worker. */
} starting;

/* All zero is empty. */
typedef struct {
    const starting *job;
    sfe_aligning recording;
    sfe_stretch spoken;
    float *statics; /* from the first frame's, with context on each side */
    sfe_arena arena;
    sfe_search *search;
} visit;

/* The mean is that of the speech alone, since recordings differ in how much silence they have. */
static bool make_statics(visit *v, sfe_error *error) {
    const sfe_frontend *frontend = &v->job->frontend;
    const sfe_stretch frames = v->recording.frames;
    const size_t cepstra = frontend->cepstra, margin = sfe_frontend_context_frames(frontend);
    float *padded = sfe_stretch_statics(frames, v->job->transcribed->front->mfcc, frontend, NULL,
                                        &v->arena, error);
    if (!padded)
        return false;
    v->statics = padded + margin * cepstra;
    const float *spoken = v->statics + (v->spoken.first - frames.first) * cepstra;
    for (size_t k = 0; k < cepstra; k++) {
        double sum = 0;
        for (size_t t = 0; t < v->spoken.count; t++)
            sum += spoken[t * cepstra + k];
        for (size_t t = 0; t < frames.count + 2 * margin; t++)
            padded[t * cepstra + k] -= (float)(sum / (double)v->spoken.count);
    }
    return true;
}

enum { MAX_TERMS = 6 * SFE_MAX_CEPSTRA + 1 };

static void make_terms(const visit *v, size_t frame, float terms[MAX_TERMS]) {
    const size_t cepstra = v->job->frontend.cepstra;
    sfe_deltas(v->statics + frame * cepstra, cepstra, terms);
    sfe_gaussian_expand(terms, 3 * cepstra);
}

/* A transcript that is too long for its audio gives no targets. Realignment reports it. */
static bool align(visit *v, sfe_error *error) {
    sfe_aligning *recording = &v->recording;
    if (recording->frames.count < recording->graph.least_frames) {
        sfe_aligning_set_targets(recording);
        return true;
    }
    v->search = sfe_search_open(&recording->graph, SFE_ALIGN_FORCED, error);
    if (!v->search)
        return false;
    for (size_t t = 0; t < recording->frames.count; t++) {
        float terms[MAX_TERMS], scores[SFE_PHONE_STATES * SFE_MAX_PHONES];
        make_terms(v, t, terms);
        sfe_gaussians_score(&v->job->gaussians, terms, score_scale, scores);
        if (!sfe_search_push(v->search, scores, 1, error))
            return false;
    }
    if (!sfe_search_finish(v->search, &recording->alignment, error))
        return false;
    if (v->job->is_last_pass)
        sfe_aligning_set_targets(recording);
    else
        memcpy(recording->targets, recording->alignment.states,
               recording->frames.count * sizeof *recording->targets);
    return true;
}

static bool find_targets(visit *v, sfe_error *error) {
    sfe_aligning *recording = &v->recording;
    if (!sfe_graph_make(&recording->graph, &v->job->transcribed->lexicon,
                        recording->utterance->text, error))
        return false;
    if (v->job->has_gaussians)
        return align(v, error);
    sfe_spread_evenly(recording, v->spoken);
    return true;
}

static void add_terms(const visit *v, double *sums) {
    const size_t width = sfe_gaussian_terms(v->job->gaussians.dimensions);
    for (size_t t = 0; t < v->recording.frames.count; t++) {
        const size_t state = v->recording.targets[t];
        float terms[MAX_TERMS];
        make_terms(v, t, terms);
        for (size_t i = 0; state != SFE_NO_TARGET && i < width; i++)
            sums[state * width + i] += terms[i];
    }
}

/* A recording with phone times teaches the Gaussians too. */
static bool use_recording(visit *v, double *sums, sfe_error *error) {
    const starting *job = v->job;
    if (v->recording.has_times && job->is_last_pass)
        return true;
    const double period = sfe_frontend_period(&job->frontend);
    if (!sfe_find_spoken(v->recording.frames, period, &v->spoken, error))
        return false;
    if (!make_statics(v, error))
        return false;
    if (!v->recording.has_times && !find_targets(v, error))
        return false;
    if (!job->is_last_pass)
        add_terms(v, sums);
    return true;
}

static bool visit_recording(void *user, size_t worker, size_t index, sfe_error *error) {
    const starting *job = user;
    double *sums =
        memset(job->own_sums + worker * job->sum_count, 0, job->sum_count * sizeof *sums);
    visit v = {.job = job,
               .recording =
                   sfe_aligning_begin(job->transcribed, job->shortest_first[index].number)};
    const bool ok = use_recording(&v, sums, error);
    sfe_search_close(v.search);
    sfe_arena_free(&v.arena);
    sfe_aligning_free(&v.recording);
    return ok && sfe_monitor_check_cancel(&job->transcribed->parallel->monitor, error);
}

static bool add_sums(void *user, size_t worker, size_t index SFE_UNUSED,
                     sfe_error *error SFE_UNUSED) {
    const starting *job = user;
    for (size_t i = 0; i < job->sum_count; i++)
        job->sums[i] += job->own_sums[worker * job->sum_count + i];
    return true;
}

static size_t recordings_in_pass(const starting *job, size_t pass) {
    const size_t all = sfe_frame_store_utterance_count(job->transcribed->store);
    const double wanted = seconds_a_pass * (double)(pass + 1) /
                          sfe_frontend_period(&job->frontend) /
                          (double)job->transcribed->parallel->ranks;
    size_t count = 0;
    for (size_t frames = 0; count < all && (double)frames < wanted; count++)
        frames += job->shortest_first[count].frames;
    return job->is_last_pass ? all : count;
}

static bool run_passes(starting *job, size_t passes, sfe_error *error) {
    const sfe_parallel_context *parallel = job->transcribed->parallel;
    for (size_t pass = 0; pass <= passes; pass++) {
        job->has_gaussians = pass > 0;
        job->is_last_pass = pass == passes;
        memset(job->sums, 0, job->sum_count * sizeof *job->sums);
        if (!sfe_parallel(parallel->threads, recordings_in_pass(job, pass), visit_recording,
                          add_sums, job, error))
            return false;
        sfe_all_reduce(parallel, job->sums, job->sum_count);
        sfe_gaussians_estimate(&job->gaussians, job->sums);
        sfe_monitor_progress(&parallel->monitor, "flat start", pass, passes);
    }
    return true;
}

static int compare_lengths(const void *first, const void *second) {
    const ranked_recording *a = first, *b = second;
    if (a->frames != b->frames)
        return a->frames < b->frames ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static bool prepare(starting *job, sfe_arena *arena, sfe_error *error) {
    const sfe_transcribed *transcribed = job->transcribed;
    const size_t count = sfe_frame_store_utterance_count(transcribed->store);
    job->frontend = transcribed->front->frontend;
    job->frontend.context = 0;
    job->gaussians = (sfe_gaussians){.states = SFE_PHONE_STATES * transcribed->lexicon.phones,
                                     .dimensions = 3 * job->frontend.cepstra};
    job->sum_count = job->gaussians.states * sfe_gaussian_terms(job->gaussians.dimensions);
    job->gaussians.weights = sfe_arena_allocate(arena, job->sum_count, sizeof(float));
    job->sums = sfe_arena_allocate(arena, job->sum_count, sizeof(double));
    job->own_sums =
        sfe_arena_allocate(arena, transcribed->parallel->threads * job->sum_count, sizeof(double));
    job->shortest_first = sfe_arena_allocate(arena, count, sizeof *job->shortest_first);
    if (!sfe_arena_check(arena, error))
        return false;
    for (size_t u = 0; u < count; u++)
        job->shortest_first[u] =
            (ranked_recording){u, sfe_frame_store_utterance(transcribed->store, u).count};
    qsort(job->shortest_first, count, sizeof *job->shortest_first, compare_lengths);
    return true;
}

bool sfe_flat_start(const sfe_transcribed *transcribed, size_t passes, sfe_error *error) {
    starting job = {.transcribed = transcribed};
    sfe_arena arena = {0};
    const bool ok = prepare(&job, &arena, error) && run_passes(&job, passes, error);
    sfe_arena_free(&arena);
    return ok;
}
