#include "model/train/speech.h"

#include "dsp/normaliser.h"
#include "model/train/share.h"

#include <string.h>

/* Where an utterance's frames lie among the values, after the room for repeating the first. */
typedef struct {
    size_t offset, frames;
} run;

typedef struct {
    sfe_examples *examples;
    const sfe_corpus *corpus;
    const sfe_frontend *frontend;
    run *runs;                /* of each utterance */
    sfe_cmvn_stats *speakers; /* NULL unless the CMVN is each speaker's */
    sfe_cmvn_stats speech, all;
} loading;

static sfe_cmvn_stats *speaker_of(const loading *job, size_t index) {
    return job->speakers ? &job->speakers[job->corpus->utterances[index].speaker_index] : NULL;
}

static bool keep_statics(sfe_recording *recording, sfe_error *error) {
    loading *job = recording->user;
    const float *statics = sfe_buffer_data(&recording->rows);
    const size_t size = sfe_buffer_size(&recording->rows), cepstra = job->frontend->cepstra;
    const size_t frames = size / sizeof *statics / cepstra;
    if (frames == 0)
        return true;
    sfe_cmvn_count_speech(&job->speech, statics, frames, job->frontend);
    sfe_cmvn_count(&job->all, statics, frames, cepstra);
    if (job->speakers)
        sfe_cmvn_count(speaker_of(job, recording->index), statics, frames, cepstra);

    sfe_buffer *values = &job->examples->values;
    const size_t margin = sfe_frontend_context_frames(job->frontend) * cepstra;
    const size_t offset = sfe_buffer_size(values) / sizeof(float);
    float *room = sfe_buffer_room(values, size + 2 * margin * sizeof *room, error);
    if (!room)
        return false;
    memcpy(room + margin, statics, size);
    sfe_buffer_keep(values, size + 2 * margin * sizeof *room);
    job->runs[recording->index] = (run){.offset = offset + margin, .frames = frames};
    return sfe_examples_declare(job->examples, offset, frames, error);
}

bool sfe_speech_prior(float *prior, sfe_cmvn_stats speech, sfe_cmvn_stats all, size_t cepstra,
                      const sfe_parallel_context *parallel, sfe_error *error) {
    sfe_all_reduce(parallel, &speech.frames, 1);
    sfe_all_reduce(parallel, &all.frames, 1);
    if (all.frames == 0)
        return sfe_fail(error, SFE_E_DATA, "no usable recording is as long as one frame");
    sfe_cmvn_stats *stats = speech.frames > 0 ? &speech : &all;
    sfe_all_reduce(parallel, stats->sums, cepstra);
    for (size_t k = 0; k < cepstra; k++)
        prior[k] = (float)(stats->sums[k] / stats->frames);
    return true;
}

/* Replaces an utterance's statics, and the room around them, with the encoder's input. */
static bool normalise(const loading *job, size_t index, const float *prior, sfe_error *error) {
    sfe_normaliser normaliser = sfe_normaliser_make(job->frontend, prior, speaker_of(job, index));
    sfe_context_buffer *output = &normaliser.output;
    float *frames = (float *)sfe_buffer_data(&job->examples->values) + job->runs[index].offset;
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

bool sfe_speech_load(sfe_examples *examples, float prior[SFE_MAX_CEPSTRA],
                     char fingerprint[SFE_SHA256_TEXT_SIZE], const sfe_corpus *corpus,
                     const sfe_recipe *recipe, const sfe_parallel_context *parallel,
                     sfe_error *error) {
    const sfe_frontend *frontend = &recipe->frontend;
    sfe_model *model = sfe_model_make_frontend_only(frontend, error);
    if (!model)
        return false;
    examples->width = sfe_frontend_span(frontend);
    examples->step = frontend->cepstra;
    loading job = {.examples = examples, .corpus = corpus, .frontend = frontend};
    const sfe_share share = {.corpus = corpus,
                             .model = model,
                             .options = sfe_options_for(recipe->audio, &sfe_stage_mfcc),
                             .parallel = parallel,
                             .is_by_speaker = frontend->cmvn == SFE_CMVN_SPEAKER,
                             .keep = keep_statics,
                             .user = &job};
    sfe_arena arena = {0};
    job.runs = sfe_arena_allocate(&arena, corpus->count, sizeof *job.runs);
    if (share.is_by_speaker)
        job.speakers = sfe_arena_allocate(&arena, corpus->speaker_count, sizeof *job.speakers);
    bool ok = false;
    if (!sfe_arena_check(&arena, error))
        goto done;
    if (!sfe_share_read(&share, fingerprint, error))
        goto done;
    if (!sfe_speech_prior(prior, job.speech, job.all, frontend->cepstra, parallel, error))
        goto done;
    for (size_t i = 0; i < corpus->count; i++)
        if (job.runs[i].frames > 0 && !normalise(&job, i, prior, error))
            goto done;
    ok = true;
done:
    sfe_arena_free(&arena);
    sfe_model_free(model);
    return ok;
}
