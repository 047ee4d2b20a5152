#include "model/train/self_supervised.h"

#include "common/parallel.h"
#include "model/train/layer_trainer.h"
#include "model/train/sequence/listening.h"
#include "model/train/sequence/trainer.h"

#include <stdlib.h>

enum { MAX_CLUSTERS = 500, FRAMES_A_CLUSTER = 100, COMPONENTS = 48, SAMPLED_FRAMES = 60000 };

/* Every speaker's statistics also count this many frames of the whole corpus. Those of a short clip
 * alone would remove its phones along with its voice. */
static const double pooled_frames = 500;

typedef struct {
    sfe_sequence_trainer trainer;
    const sfe_corpus *corpus;
    size_t frames;            /* over all ranks */
    sfe_cmvn_stats *speakers; /* of each one's statics */
    sfe_examples sample;
    sfe_affine *nearness; /* of a window's statics to each centroid */
    sfe_arena arena, scratch;
} training_run;

/* A stored recording's statics, with the front end's context frames on each side. */
typedef struct {
    sfe_stored_utterance stored;
    sfe_cmvn_stats *speaker;
    float *statics;
    sfe_arena arena;
} recording;

static bool read_statics(const training_run *run, size_t number, recording *r, sfe_error *error) {
    const sfe_model *front = run->trainer.front;
    const sfe_stored_utterance stored = sfe_frame_store_utterance(&run->trainer.speech, number);
    const sfe_stretch frames = {&run->trainer.speech, stored.first, stored.count};
    *r =
        (recording){.stored = stored,
                    .speaker = &run->speakers[run->corpus->utterances[stored.index].speaker_index]};
    r->statics = sfe_stretch_statics(frames, front->mfcc, &front->frontend, NULL, &r->arena, error);
    return r->statics;
}

/* The clusters should be sounds, and not speakers or microphones. */
static bool read_normalised(const training_run *run, size_t number, recording *r,
                            sfe_error *error) {
    const sfe_frontend *frontend = &run->trainer.front->frontend;
    if (!read_statics(run, number, r, error))
        return false;
    sfe_cmvn cmvn = sfe_cmvn_fixed(r->speaker, frontend->cepstra);
    sfe_cmvn_apply(&cmvn, r->statics, r->stored.count + 2 * sfe_frontend_context_frames(frontend));
    return true;
}

static bool count_speaker(void *user, size_t worker SFE_UNUSED, size_t number, sfe_error *error) {
    const training_run *run = user;
    const sfe_frontend *frontend = &run->trainer.front->frontend;
    const size_t margin = sfe_frontend_context_frames(frontend) * frontend->cepstra;
    recording r;
    const bool ok = read_statics(run, number, &r, error);
    if (ok)
        sfe_cmvn_count_speech(r.speaker, r.statics + margin, r.stored.count, frontend);
    sfe_arena_free(&r.arena);
    return ok;
}

static bool sample_windows(void *user, size_t worker SFE_UNUSED, size_t number, sfe_error *error) {
    training_run *run = user;
    const size_t cepstra = run->trainer.front->frontend.cepstra;
    const size_t stride = sfe_divide_up(run->frames, SAMPLED_FRAMES);
    recording r;
    bool ok = read_normalised(run, number, &r, error);
    const size_t first = sfe_round_up(r.stored.first, stride) - r.stored.first;
    for (size_t t = first; ok && t < r.stored.count; t += stride)
        ok = sfe_buffer_append(&run->sample.values, r.statics + t * cepstra,
                               run->sample.width * sizeof(float), error);
    sfe_arena_free(&r.arena);
    return ok;
}

static bool label_frames(void *user, size_t worker SFE_UNUSED, size_t number, sfe_error *error) {
    const training_run *run = user;
    const size_t cepstra = run->trainer.front->frontend.cepstra;
    const size_t clusters = sfe_affine_outputs(run->nearness);
    recording r;
    bool ok = read_normalised(run, number, &r, error);
    float *scores = sfe_arena_allocate(&r.arena, SFE_TILE_ROWS * clusters, sizeof *scores);
    uint16_t *targets = sfe_frame_store_targets(&run->trainer.speech) + r.stored.first;
    if (ok)
        ok = sfe_arena_check(&r.arena, error);
    for (size_t t = 0; ok && t < r.stored.count; t += SFE_TILE_ROWS) {
        const size_t count = sfe_min(SFE_TILE_ROWS, r.stored.count - t);
        const sfe_batch batch = {.count = count,
                                 .in = r.statics + t * cepstra,
                                 .in_stride = cepstra,
                                 .out = scores,
                                 .out_stride = clusters};
        sfe_affine_run(run->nearness, &batch);
        for (size_t i = 0; i < count; i++) {
            const float *row = scores + i * clusters;
            size_t nearest = 0;
            for (size_t c = 1; c < clusters; c++)
                nearest = row[c] > row[nearest] ? c : nearest;
            targets[t + i] = (uint16_t)nearest;
        }
    }
    sfe_arena_free(&r.arena);
    return ok;
}

static bool for_each_recording(training_run *run, size_t threads, sfe_step *step,
                               sfe_error *error) {
    const size_t count = sfe_frame_store_utterance_count(&run->trainer.speech);
    return sfe_parallel(threads, count, step, NULL, run, error);
}

static bool count_frames(training_run *run, sfe_error *error) {
    double frames = (double)run->trainer.speech.count;
    sfe_all_reduce(run->trainer.parallel, &frames, 1);
    run->frames = (size_t)frames;
    const double seconds = frames * sfe_frontend_period(&run->trainer.front->frontend);
    if (seconds < 9.95)
        return sfe_fail(error, SFE_E_DATA, "too little audio: %.1f s; --self-supervised needs 10 s",
                        seconds);
    return true;
}

static bool measure_speakers(training_run *run, sfe_error *error) {
    const size_t speakers = run->corpus->speaker_count;
    run->speakers = sfe_arena_allocate(&run->arena, speakers, sizeof *run->speakers);
    if (!sfe_arena_check(&run->arena, error) || !for_each_recording(run, 1, count_speaker, error))
        return false;
    sfe_all_reduce(run->trainer.parallel, (double *)run->speakers,
                   speakers * sizeof *run->speakers / sizeof(double));
    sfe_cmvn_stats pooled = {0};
    for (size_t s = 0; s < speakers; s++)
        sfe_cmvn_add(&pooled, &run->speakers[s]);
    if (pooled.frames == 0)
        return sfe_fail(error, SFE_E_DATA, "nothing to learn from: the audio is one long pause");
    for (size_t k = 0; k < SFE_MAX_CEPSTRA; k++) {
        pooled.sums[k] *= pooled_frames / pooled.frames;
        pooled.squares[k] *= pooled_frames / pooled.frames;
    }
    pooled.frames = pooled_frames;
    for (size_t s = 0; s < speakers; s++)
        sfe_cmvn_add(&run->speakers[s], &pooled);
    return true;
}

static bool take_sample(training_run *run, sfe_error *error) {
    const sfe_frontend *frontend = &run->trainer.front->frontend;
    run->sample.width = run->sample.step = sfe_frontend_span(frontend);
    if (!for_each_recording(run, 1, sample_windows, error))
        return false;
    const size_t count = sfe_buffer_size(&run->sample.values) / sizeof(float) / run->sample.width;
    return sfe_examples_declare(&run->sample, 0, count, error);
}

/* The space is that of the tapered window's first principal components. */
static bool fit_space(training_run *run, sfe_preprocess *space, sfe_error *error) {
    if (!sfe_preprocess_fit(space, &run->arena, &run->scratch, &run->sample,
                            &run->trainer.front->frontend, SFE_PREPARE_TAPER, run->trainer.parallel,
                            error))
        return false;
    sfe_eigen eigen = sfe_eigen_of(&run->arena, space->covariance);
    eigen.vectors.rows = sfe_min(eigen.rank, COMPONENTS);
    space->basis = sfe_matmul(&run->arena, eigen.vectors, space->basis);
    space->covariance = sfe_congruence(&run->arena, eigen.vectors, space->covariance);
    return sfe_arena_check(&run->arena, error);
}

/* The nearest centroid c to y has the largest c y - |c|^2 / 2. */
static bool fold_centroids(training_run *run, const sfe_layer_trainer *kmeans, sfe_error *error) {
    const sfe_matrix centroids = kmeans->weights, mean = kmeans->data.preprocess->mean;
    const sfe_matrix folded = sfe_matmul(&run->arena, centroids, kmeans->data.preprocess->basis);
    if (!sfe_arena_check(&run->arena, error))
        return false;
    run->nearness = sfe_affine_open(kmeans->data.kernel, folded.columns, folded.rows, error);
    for (size_t c = 0; run->nearness && c < folded.rows; c++) {
        for (size_t k = 0; k < folded.columns; k++)
            sfe_affine_set(run->nearness, c, k, sfe_row(folded, c)[k]);
        sfe_affine_set_bias(run->nearness, c,
                            -sfe_row_dot(centroids, centroids, c) / 2 -
                                sfe_dot(sfe_row(folded, c), mean.values, folded.columns));
    }
    return run->nearness;
}

static bool find_clusters(training_run *run, size_t clusters, sfe_error *error) {
    const sfe_recipe recipe = {.learner = &sfe_learner_kmeans,
                               .seed = run->trainer.recipe->seed,
                               .layer_count = 1,
                               .iterations = 20};
    sfe_parallel_context quiet = *run->trainer.parallel;
    quiet.monitor.progress = NULL;
    sfe_preprocess space;
    if (!fit_space(run, &space, error))
        return false;
    sfe_layer_trainer kmeans = {
        .recipe = &recipe,
        .data = {&run->sample, &space, run->trainer.front->kernel, &quiet},
        .weights = sfe_init_filters(&run->arena, &recipe, 0, clusters, space.basis.rows),
        .checkpoint = &(sfe_checkpoint){0}};
    if (!sfe_arena_check(&run->arena, error))
        return false;
    const bool ok = recipe.learner->learn(&kmeans, &run->scratch, error);
    sfe_buffer_free(&kmeans.curve);
    return ok && fold_centroids(run, &kmeans, error);
}

static bool learn(training_run *run, sfe_error *error) {
    sfe_sequence_trainer *trainer = &run->trainer;
    if (!sfe_sequence_read(trainer, (sfe_store_source){.corpus = run->corpus}, error))
        return false;
    if (!count_frames(run, error))
        return false;
    const size_t clusters = sfe_min(run->frames / FRAMES_A_CLUSTER + 2, MAX_CLUSTERS);
    sfe_monitor_inform(&trainer->parallel->monitor, "learning %zu clusters from %.1f minutes",
                       clusters,
                       (double)run->frames * sfe_frontend_period(&trainer->front->frontend) / 60);
    if (!measure_speakers(run, error))
        return false;
    if (!take_sample(run, error))
        return false;
    if (!find_clusters(run, clusters, error))
        return false;
    sfe_examples_free(&run->sample);
    if (!for_each_recording(run, trainer->parallel->threads, label_frames, error))
        return false;
    const sfe_outputs outputs = {.count = clusters, .is_pretext = true};
    if (!sfe_sequence_open(trainer, run->corpus, &outputs, error))
        return false;
    return sfe_sequence_run(trainer, error);
}

sfe_model *sfe_train_self_supervised(const sfe_recipe *recipe, const sfe_corpus *corpus,
                                     const sfe_parallel_context *parallel, sfe_error *error) {
    training_run run = {.trainer = {.recipe = recipe, .parallel = parallel}, .corpus = corpus};
    sfe_model *model = learn(&run, error) ? sfe_sequence_model(&run.trainer, error) : NULL;
    sfe_sequence_free(&run.trainer);
    sfe_examples_free(&run.sample);
    free(run.nearness);
    sfe_arena_free(&run.arena);
    sfe_arena_free(&run.scratch);
    return model;
}
