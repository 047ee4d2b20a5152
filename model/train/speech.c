#include "model/train/speech.h"

#include "common/parallel.h"
#include "dsp/normaliser.h"
#include "model/corpus/extract.h"

#include <stdlib.h>
#include <string.h>

/* Where an utterance's frames lie among the values, after the room for repeating the first. */
typedef struct {
    size_t offset, frames;
} run;

typedef struct {
    sfe_examples *examples;
    sfe_fingerprint *fingerprint;
    const sfe_corpus *corpus;
    const sfe_frontend *frontend;
    const sfe_parallel_context *parallel;
    sfe_options options;
    sfe_model *model;
    sfe_buffer statics[SFE_MAX_THREADS];
    sfe_sha256 hashes[SFE_MAX_THREADS];
    run *runs;
} loading;

static float *frames_of(const loading *job, size_t index) {
    return (float *)sfe_buffer_data(&job->examples->values) + job->runs[index].offset;
}

static bool read_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    loading *job = user;
    /* A speaker's statistics need all of that speaker's recordings in one place. */
    const size_t share = job->frontend->cmvn == SFE_CMVN_SPEAKER
                             ? job->corpus->utterances[index].speaker_index
                             : index;
    if (share % job->parallel->ranks != job->parallel->rank)
        return true;
    const sfe_extract_sinks sinks = {.rows = sfe_sink_into(&job->statics[worker]),
                                     .hash = &job->hashes[worker]};
    if (sfe_extract(job->model, &job->options, &job->corpus->utterances[index], sinks,
                    &job->parallel->monitor, error))
        return true;
    sfe_buffer_free(&job->statics[worker]);
    return sfe_monitor_skip(&job->parallel->monitor, error);
}

static bool keep_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    loading *job = user;
    sfe_buffer *statics = &job->statics[worker], *values = &job->examples->values;
    const size_t size = sfe_buffer_size(statics), cepstra = job->frontend->cepstra;
    const size_t margin = sfe_frontend_context_frames(job->frontend) * cepstra;
    const size_t offset = sfe_buffer_size(values) / sizeof(float);
    sfe_monitor_progress(&job->parallel->monitor, "reading", index + 1, job->corpus->count);
    if (size == 0)
        return true;
    sfe_fingerprint_add(job->fingerprint, job->corpus, index, &job->hashes[worker]);
    float *room = sfe_buffer_room(values, size + 2 * margin * sizeof *room, error);
    if (!room)
        return false;
    memcpy(room + margin, sfe_buffer_data(statics), size);
    sfe_buffer_keep(values, size + 2 * margin * sizeof *room);
    sfe_buffer_free(statics);
    job->runs[index] = (run){.offset = offset + margin, .frames = size / sizeof(float) / cepstra};
    return sfe_examples_declare(job->examples, offset, job->runs[index].frames, error);
}

static void count_frames(const loading *job, size_t index, sfe_cmvn_stats *stats) {
    if (job->runs[index].frames > 0)
        sfe_cmvn_count(stats, frames_of(job, index), job->runs[index].frames,
                       job->frontend->cepstra);
}

static sfe_cmvn_stats count_corpus(const loading *job, bool speech_only) {
    sfe_cmvn_stats all = {0};
    for (size_t i = 0; i < job->corpus->count; i++) {
        if (speech_only && job->runs[i].frames > 0)
            sfe_cmvn_count_speech(&all, frames_of(job, i), job->runs[i].frames, job->frontend);
        else
            count_frames(job, i, &all);
    }
    sfe_all_reduce(job->parallel, &all.frames, 1);
    sfe_all_reduce(job->parallel, all.sums, job->frontend->cepstra);
    return all;
}

static bool find_mean(const loading *job, float *mean, sfe_error *error) {
    sfe_cmvn_stats all = count_corpus(job, true);
    if (all.frames == 0) /* nothing but steady sound */
        all = count_corpus(job, false);
    if (all.frames == 0)
        return sfe_fail(error, SFE_E_DATA, "no usable recording is as long as one frame");
    for (size_t k = 0; k < job->frontend->cepstra; k++)
        mean[k] = (float)(all.sums[k] / all.frames);
    return true;
}

/* Replaces an utterance's statics, and the room around them, with the encoder's input. */
static bool normalise_utterance(const loading *job, size_t index, const float *mean,
                                const sfe_cmvn_stats *speaker, sfe_error *error) {
    sfe_normaliser normaliser = sfe_normaliser_make(job->frontend, mean, speaker);
    sfe_context_buffer *output = &normaliser.output;
    float *frames = frames_of(job, index);
    bool ok = false;
    if (!sfe_normaliser_push(&normaliser, frames, job->runs[index].frames, error))
        goto done;
    if (!sfe_normaliser_finish(&normaliser, error))
        goto done;
    memcpy(frames - output->context * output->width, sfe_context_data(output),
           sfe_buffer_size(&output->frames));
    ok = true;
done:
    sfe_context_free(output);
    return ok;
}

static bool normalise(const loading *job, const float *mean, sfe_error *error) {
    const sfe_corpus *corpus = job->corpus;
    sfe_cmvn_stats *speakers = NULL;
    if (job->frontend->cmvn == SFE_CMVN_SPEAKER) {
        speakers = calloc(corpus->speaker_count, sizeof *speakers);
        if (!speakers)
            return sfe_fail_memory(error);
        for (size_t i = 0; i < corpus->count; i++)
            count_frames(job, i, &speakers[corpus->utterances[i].speaker_index]);
    }
    bool ok = false;
    for (size_t i = 0; i < corpus->count; i++) {
        const sfe_cmvn_stats *speaker =
            speakers ? &speakers[corpus->utterances[i].speaker_index] : NULL;
        if (job->runs[i].frames > 0 && !normalise_utterance(job, i, mean, speaker, error))
            goto done;
    }
    ok = true;
done:
    free(speakers);
    return ok;
}

bool sfe_speech_load(sfe_examples *examples, float mean[SFE_MAX_CEPSTRA],
                     sfe_fingerprint *fingerprint, const sfe_corpus *corpus,
                     const sfe_frontend *frontend, const sfe_options *audio,
                     const sfe_parallel_context *parallel, sfe_error *error) {
    loading job = {.examples = examples,
                   .fingerprint = fingerprint,
                   .corpus = corpus,
                   .frontend = frontend,
                   .parallel = parallel,
                   .options = sfe_options_for(*audio, &sfe_stage_mfcc),
                   .model = sfe_model_make_frontend_only(frontend, error),
                   .runs = sfe_allocated(calloc(corpus->count, sizeof(run)), error)};
    examples->width = sfe_frontend_span(frontend);
    examples->step = frontend->cepstra;
    bool ok = false;
    if (!job.model)
        goto done;
    if (!job.runs)
        goto done;
    if (!sfe_parallel(parallel->threads, corpus->count, read_utterance, keep_utterance, &job,
                      error))
        goto done;
    sfe_fingerprint_finish(fingerprint, parallel);
    if (!find_mean(&job, mean, error))
        goto done;
    ok = normalise(&job, mean, error);
done:
    for (size_t i = 0; i < SFE_MAX_THREADS; i++)
        sfe_buffer_free(&job.statics[i]);
    free(job.runs);
    sfe_model_free(job.model);
    return ok;
}
