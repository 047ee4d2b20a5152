#include "model/train/speech.h"

#include "common/parallel.h"
#include "model/corpus/extract.h"

#include <stdlib.h>
#include <string.h>

/* Where an utterance's frames lie among the values, after the room for repeating the first. */
typedef struct {
    size_t offset, frames;
} run;

typedef struct {
    sfe_examples *examples;
    const sfe_corpus *corpus;
    const sfe_frontend *frontend;
    const sfe_parallel_context *parallel;
    sfe_options options;
    sfe_model *model;
    sfe_buffer statics[SFE_MAX_THREADS];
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
    return share % job->parallel->ranks != job->parallel->rank ||
           sfe_extract(job->model, &job->options, &job->corpus->utterances[index],
                       sfe_sink_into(&job->statics[worker]), &job->parallel->monitor, error);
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
    float *room = sfe_buffer_room(values, size + 2 * margin * sizeof *room, error);
    if (!room)
        return false;
    memcpy(room + margin, sfe_buffer_data(statics), size);
    sfe_buffer_keep(values, size + 2 * margin * sizeof *room);
    sfe_buffer_free(statics);
    job->runs[index] = (run){offset + margin, size / sizeof(float) / cepstra};
    return sfe_examples_declare(job->examples, offset, job->runs[index].frames, error);
}

static void extend_ends(const loading *job, size_t index) {
    const size_t cepstra = job->frontend->cepstra;
    float *first = frames_of(job, index), *last = first + (job->runs[index].frames - 1) * cepstra;
    for (size_t i = 1; i <= sfe_frontend_context_frames(job->frontend); i++) {
        memcpy(first - i * cepstra, first, cepstra * sizeof *first);
        memcpy(last + i * cepstra, last, cepstra * sizeof *last);
    }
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
        return sfe_fail(error, SFE_E_DATA, "no recording is as long as one frame");
    for (size_t k = 0; k < job->frontend->cepstra; k++)
        mean[k] = (float)(all.sums[k] / all.frames);
    return true;
}

static bool normalise(const loading *job, const float *mean, sfe_error *error) {
    const sfe_frontend *frontend = job->frontend;
    const sfe_utterance *utterances = job->corpus->utterances;
    const bool by_speaker = frontend->cmvn == SFE_CMVN_SPEAKER;
    sfe_cmvn_stats *speakers =
        calloc(by_speaker ? job->corpus->speaker_count : 1, sizeof *speakers);
    if (!sfe_allocated(speakers, error))
        return false;
    for (size_t i = 0; by_speaker && i < job->corpus->count; i++)
        count_frames(job, i, &speakers[utterances[i].speaker_index]);

    for (size_t i = 0; i < job->corpus->count; i++) {
        if (job->runs[i].frames == 0)
            continue;
        sfe_cmvn_stats own = {0};
        count_frames(job, i, &own);
        sfe_cmvn cmvn =
            frontend->cmvn == SFE_CMVN_CAUSAL
                ? sfe_cmvn_causal(mean, frontend)
                : sfe_cmvn_fixed(by_speaker ? &speakers[utterances[i].speaker_index] : &own,
                                 frontend->cepstra);
        if (frontend->cmvn != SFE_CMVN_NONE)
            sfe_cmvn_apply(&cmvn, frames_of(job, i), job->runs[i].frames);
        extend_ends(job, i);
    }
    free(speakers);
    return true;
}

bool sfe_speech_load(sfe_examples *examples, float mean[SFE_MAX_CEPSTRA], const sfe_corpus *corpus,
                     const sfe_frontend *frontend, const sfe_options *audio,
                     const sfe_parallel_context *parallel, sfe_error *error) {
    loading job = {.examples = examples,
                   .corpus = corpus,
                   .frontend = frontend,
                   .parallel = parallel,
                   .options = sfe_options_for(*audio, SFE_STAGE_MFCC),
                   .model = sfe_model_make_frontend_only(frontend, error),
                   .runs = sfe_allocated(calloc(corpus->count, sizeof(run)), error)};
    examples->width = sfe_frontend_span(frontend);
    examples->step = frontend->cepstra;
    const bool ok = job.model && job.runs &&
                    sfe_parallel(parallel->threads, corpus->count, read_utterance, keep_utterance,
                                 &job, error) &&
                    find_mean(&job, mean, error) && normalise(&job, mean, error);
    for (size_t i = 0; i < SFE_MAX_THREADS; i++)
        sfe_buffer_free(&job.statics[i]);
    free(job.runs);
    sfe_model_free(job.model);
    return ok;
}
