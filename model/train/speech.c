#include "model/train/speech.h"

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

bool sfe_speech_normalise(sfe_normaliser normaliser, float *statics, size_t frames,
                          sfe_error *error) {
    sfe_context_buffer *output = &normaliser.output;
    bool ok = sfe_normaliser_push(&normaliser, statics, frames, error);
    if (ok)
        ok = sfe_normaliser_finish(&normaliser, error);
    if (ok)
        memcpy(statics - output->context * output->width, sfe_context_data(output),
               sfe_buffer_size(&output->frames));
    sfe_buffer_free(&output->frames);
    return ok;
}

static bool load(const sfe_share *share, sfe_arena *scratch, float *prior, char *fingerprint,
                 sfe_error *error) {
    loading *job = share->user;
    job->runs = sfe_arena_allocate(scratch, job->corpus->count, sizeof *job->runs);
    if (share->is_by_speaker)
        job->speakers =
            sfe_arena_allocate(scratch, job->corpus->speaker_count, sizeof *job->speakers);
    if (!sfe_arena_check(scratch, error))
        return false;
    if (!sfe_share_read(share, fingerprint, error))
        return false;
    if (!sfe_speech_prior(prior, job->speech, job->all, job->frontend->cepstra, share->parallel,
                          error))
        return false;
    float *values = sfe_buffer_data(&job->examples->values);
    for (size_t i = 0; i < job->corpus->count; i++) {
        const run own = job->runs[i];
        if (own.frames == 0)
            continue;
        const sfe_normaliser normaliser =
            sfe_normaliser_make(job->frontend, prior, speaker_of(job, i));
        if (!sfe_speech_normalise(normaliser, values + own.offset, own.frames, error))
            return false;
    }
    return true;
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
    sfe_arena scratch = {0};
    const bool ok = load(&share, &scratch, prior, fingerprint, error);
    sfe_arena_free(&scratch);
    sfe_model_free(model);
    return ok;
}
