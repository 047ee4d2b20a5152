#include "cli/batch.h"

#include "cli/console.h"
#include "cli/shared_options.h"
#include "common/parallel.h"

#include <stdlib.h>

typedef struct {
    const batch *batch;
    const sfe_utterance *utterance;
} task;

typedef struct {
    batch *batch;
    const sfe_utterance *utterances;
    size_t count;
    atomic_size_t done, skipped;
} shard;

bool batch_find_labels(const batch *b, const sfe_utterance *utterance, sfe_labels *labels,
                       sfe_error *error) {
    if (!(b->source ? sfe_label_source_find(b->source, utterance, labels, error)
                    : sfe_labels_of_recording(labels, b->labels, utterance, &console, error)))
        return false;
    return labels->path || sfe_fail_no_labels(b->labels, utterance, error);
}

static bool compute(void *user, sfe_sink sink, sfe_error *error) {
    const task *t = user;
    if (!t->batch->labels.path)
        return sfe_extraction_run(&t->batch->extraction, t->utterance, NULL, sink, error);
    sfe_labels labels = {0};
    bool ok = false;
    if (!batch_find_labels(t->batch, t->utterance, &labels, error))
        goto done;
    ok = sfe_extraction_run(&t->batch->extraction, t->utterance, &labels, sink, error);
done:
    sfe_labels_free(&labels);
    return ok;
}

bool batch_run_recording(batch *b, const char *path, sfe_error *error) {
    sfe_extraction *extraction = &b->extraction;
    const sfe_utterance utterance = recording_at(path, &extraction->options);
    const sfe_model *given = extraction->model;
    sfe_model model = *given;
    /* A pipe cannot be read twice, and this gives the same numbers from one pass. */
    if (sfe_extraction_needs_speakers(extraction) && !sfe_is_regular_file(path))
        model.frontend.cmvn = SFE_CMVN_UTTERANCE;
    extraction->model = &model;
    task t = {.batch = b, .utterance = &utterance};
    bool ok = false;
    if (!sfe_extraction_measure_one(extraction, &utterance, error))
        goto done;
    ok = destination_put_only(b->output, utterance.key, compute, &t, error);
done:
    extraction->model = given;
    return ok;
}

/* Measures the shard's speakers over all of their utterances, in whichever shard. */
static bool measure_speakers(const shard *s, const sfe_corpus *corpus, sfe_error *error) {
    bool *is_wanted = calloc(corpus->speaker_count, sizeof *is_wanted);
    sfe_corpus theirs = {.utterances = calloc(corpus->count, sizeof(sfe_utterance)),
                         .speaker_count = corpus->speaker_count};
    bool ok = false;
    if (!sfe_allocated(is_wanted, error) || !sfe_allocated(theirs.utterances, error))
        goto done;
    for (size_t i = 0; i < s->count; i++)
        is_wanted[s->utterances[i].speaker_index] = true;
    for (size_t i = 0; i < corpus->count; i++)
        if (is_wanted[corpus->utterances[i].speaker_index])
            theirs.utterances[theirs.count++] = corpus->utterances[i];
    ok = sfe_extraction_measure(&s->batch->extraction, &theirs, s->batch->jobs, error);
done:
    free(is_wanted);
    free(theirs.utterances);
    return ok;
}

static bool put_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    (void)worker;
    shard *s = user;
    task t = {.batch = s->batch, .utterance = &s->utterances[index]};
    const put_result result =
        destination_put(s->batch->output, index, t.utterance->key, compute, &t, error);
    if (result == PUT_FAILED)
        return false;
    if (!sfe_monitor_check_cancel(&console, error))
        return false;
    if (result == PUT_SKIPPED) {
        console_print("%s", error->text);
        s->skipped++;
    }
    sfe_monitor_progress(&console, "extracting", ++s->done, s->count);
    return true;
}

static bool fail_skipped(const shard *s, sfe_error *error) {
    return sfe_fail(error, SFE_E_DATA, "skipped %zu of %zu recordings", (size_t)s->skipped,
                    s->count);
}

static bool write_shard(shard *s, const sfe_corpus *corpus, sfe_error *error) {
    const batch *b = s->batch;
    const bool needs_speakers = sfe_extraction_needs_speakers(&b->extraction);
    if (!sfe_extraction_prepare(&s->batch->extraction, error))
        return false;
    if (!destination_open(b->output, b->jobs, error))
        return false;
    if (needs_speakers && !measure_speakers(s, corpus, error))
        return false;
    if (!sfe_parallel(b->jobs, s->count, put_utterance, NULL, s, error))
        return false;
    if (s->count > 0 && s->skipped == s->count) /* nothing was made, so an older table stays */
        return fail_skipped(s, error);
    return true;
}

const sfe_utterance *batch_shard(const batch *b, const sfe_corpus *corpus, size_t *count) {
    const size_t first = corpus->count * b->shard / b->shard_count;
    *count = corpus->count * (b->shard + 1) / b->shard_count - first;
    return corpus->utterances + first;
}

bool batch_run_corpus(batch *b, const sfe_corpus *corpus, sfe_error *error) {
    shard s = {.batch = b};
    s.utterances = batch_shard(b, corpus, &s.count);
    const bool is_written = write_shard(&s, corpus, error);
    if (!destination_close(b->output, is_written, error))
        return false;
    if (s.skipped > 0)
        return fail_skipped(&s, error);
    return true;
}
