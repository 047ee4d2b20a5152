#include "model/corpus/extraction.h"

#include "common/parallel.h"

#include <stdlib.h>

typedef struct {
    const sfe_extraction *extraction;
    const sfe_corpus *corpus;
    const bool *is_wanted;
    sfe_cmvn_stats *utterances; /* the one that each worker is on */
} speaker_pass;

static bool count_rows(void *stats, const float *rows, size_t count, size_t width,
                       sfe_error *error SFE_UNUSED) {
    sfe_cmvn_count(stats, rows, count, width);
    return true;
}

static bool measure_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    const speaker_pass *pass = user;
    const sfe_extraction *extraction = pass->extraction;
    const sfe_options options = sfe_options_for(extraction->options, &sfe_stage_mfcc);
    const sfe_monitor quiet = {.stop = extraction->monitor->stop};
    const sfe_utterance *utterance = &pass->corpus->utterances[index];
    sfe_cmvn_stats stats = {0};
    pass->utterances[worker] = stats;
    if (pass->is_wanted && !pass->is_wanted[utterance->speaker_index])
        return true;
    const sfe_extract_sinks sinks = {.rows = {.take = count_rows, .user = &stats}};
    if (!sfe_extract(extraction->model, &options, utterance, sinks, &quiet, error))
        return error->code != SFE_E_STOPPED && error->code != SFE_E_MEMORY;
    pass->utterances[worker] = stats;
    return true;
}

static bool add_to_speaker(void *user, size_t worker, size_t index, sfe_error *error SFE_UNUSED) {
    const speaker_pass *pass = user;
    sfe_cmvn_add(&pass->extraction->speakers[pass->corpus->utterances[index].speaker_index],
                 &pass->utterances[worker]);
    sfe_monitor_progress(pass->extraction->monitor, "speakers", index + 1, pass->corpus->count);
    return true;
}

bool sfe_extraction_needs_speakers(const sfe_extraction *extraction) {
    return extraction->model->frontend.cmvn == SFE_CMVN_SPEAKER &&
           extraction->options.speaker.frames == 0 &&
           sfe_options_need(&extraction->options, SFE_FROM_ENCODER);
}

bool sfe_extraction_measure(sfe_extraction *extraction, const sfe_corpus *corpus,
                            const bool *is_wanted, size_t threads, sfe_error *error) {
    if (!sfe_extraction_needs_speakers(extraction))
        return true;
    extraction->speakers = calloc(corpus->speaker_count + threads, sizeof(sfe_cmvn_stats));
    if (!extraction->speakers)
        return sfe_fail_memory(error);
    speaker_pass pass = {.extraction = extraction,
                         .corpus = corpus,
                         .is_wanted = is_wanted,
                         .utterances = extraction->speakers + corpus->speaker_count};
    return sfe_parallel(threads, corpus->count, measure_utterance, add_to_speaker, &pass, error);
}

bool sfe_extraction_measure_one(sfe_extraction *extraction, const sfe_utterance *recording,
                                sfe_error *error) {
    const sfe_corpus corpus = {
        .utterances = (sfe_utterance *)recording, .count = 1, .speaker_count = 1};
    return sfe_extraction_measure(extraction, &corpus, NULL, 1, error);
}

static sfe_options options_with(const sfe_extraction *extraction, sfe_cmvn_stats speaker) {
    sfe_options options = extraction->options;
    options.speaker = speaker;
    options.speaker_cepstra = extraction->model->frontend.cepstra;
    if (speaker.frames == 0) /* Without one whole frame, there is nothing to normalise. */
        options.speaker.frames = 1;
    return options;
}

bool sfe_extraction_prepare(sfe_extraction *extraction, sfe_error *error) {
    sfe_options options = extraction->options;
    if (sfe_extraction_needs_speakers(extraction))
        options = options_with(extraction, (sfe_cmvn_stats){0});
    sfe_stream *probe = sfe_stream_new(extraction->model, &options, error);
    if (!probe)
        return false;
    const sfe_frontend frontend = *sfe_stream_frontend(probe);
    sfe_stream_free(probe);
    if (!sfe_options_choose_frontend(&options))
        return true;
    extraction->own_model = sfe_model_make_frontend_only(&frontend, error);
    if (!extraction->own_model)
        return false;
    extraction->model = extraction->own_model;
    extraction->options.frontend = sfe_options_defaults().frontend;
    return true;
}

bool sfe_extraction_run(const sfe_extraction *extraction, const sfe_utterance *utterance,
                        sfe_extract_sinks sinks, sfe_error *error) {
    sfe_options options = extraction->options;
    if (extraction->speakers)
        options = options_with(extraction, extraction->speakers[utterance->speaker_index]);
    return sfe_extract(extraction->model, &options, utterance, sinks, extraction->monitor, error);
}

bool sfe_extraction_pool(const sfe_extraction *extraction, const sfe_utterance *utterance,
                         const sfe_labels *labels, sfe_sink sink, sfe_error *error) {
    const sfe_frontend framing = sfe_options_frontend(&extraction->options, extraction->model);
    sfe_segment_pool *pool =
        sfe_segment_pool_open(&framing, labels->segments, labels->count, sink, error);
    if (!pool)
        return false;
    const sfe_extract_sinks sinks = {.rows = sfe_segment_pool_sink(pool)};
    bool ok = sfe_extraction_run(extraction, utterance, sinks, error);
    if (ok)
        ok = sfe_labels_check_length(labels, sfe_segment_pool_seconds(pool), error);
    if (ok)
        ok = sfe_segment_pool_finish(pool, error);
    sfe_segment_pool_close(pool);
    return ok;
}

void sfe_extraction_free(sfe_extraction *extraction) {
    free(extraction->speakers);
    sfe_model_free(extraction->own_model);
    extraction->speakers = NULL;
    extraction->own_model = NULL;
}
