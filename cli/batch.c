#include "cli/batch.h"

#include "cli/console.h"
#include "common/parallel.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const batch *batch;
    const sfe_utterance *utterance;
    const sfe_cmvn_stats *speakers; /* NULL unless they had to be measured */
    bool is_in_corpus;
} task;

typedef struct {
    const batch *batch;
    const sfe_utterance *utterances;
    size_t count;
    sfe_cmvn_stats *speakers;
    atomic_size_t done, skipped;
} shard;

static bool find_labels(sfe_labels *labels, const task *t, sfe_error *error) {
    const char *place = t->batch->labels;
    if (!t->is_in_corpus)
        return sfe_labels_read(labels, place, t->utterance, error);
    return sfe_labels_find(labels, t->utterance, place, error) &&
           (labels->path || sfe_fail(error, SFE_E_DATA, "%s: no labels for it, in %s or beside it",
                                     sfe_utterance_name(t->utterance), place));
}

static bool compute(void *user, sfe_sink sink, sfe_error *error) {
    const task *t = user;
    const sfe_model *model = t->batch->model;
    sfe_options options = t->batch->options;
    if (t->speakers)
        sfe_options_set_speaker(&options, &t->speakers[t->utterance->speaker_index],
                                model->frontend.cepstra);
    if (!t->batch->labels)
        return sfe_extract(model, &options, t->utterance, sink, &console, error);
    sfe_labels labels = {0};
    const bool ok =
        find_labels(&labels, t, error) &&
        sfe_extract_segments(model, &options, t->utterance, &labels, sink, &console, error);
    sfe_labels_free(&labels);
    return ok;
}

static bool needs_speakers(const batch *b) {
    return b->model->frontend.cmvn == SFE_CMVN_SPEAKER && b->options.speaker.frames == 0 &&
           sfe_options_want(&b->options, SFE_STAGE_FEATURES);
}

static bool can_be_read_twice(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool batch_run_recording(const batch *b, const char *path, sfe_error *error) {
    sfe_utterance utterance = {.path = (char *)path, .raw_rate = b->options.audio.raw.rate};
    sfe_model model = *b->model;
    batch own = *b;
    own.model = &model;
    sfe_cmvn_stats *speaker = NULL;
    if (needs_speakers(b) && can_be_read_twice(path)) {
        const sfe_corpus corpus = {.utterances = &utterance, .count = 1, .speaker_count = 1};
        speaker = sfe_measure_speakers(&model, &b->options, &corpus, 1, &console, error);
        if (!speaker)
            return false;
    } else if (needs_speakers(b)) {
        model.frontend.cmvn = SFE_CMVN_UTTERANCE; /* the same numbers, from one pass */
    }
    const bool ok = destination_put_only(b->output, path, compute,
                                         &(task){&own, &utterance, speaker, false}, error);
    free(speaker);
    return ok;
}

/* Measures the shard's speakers over all of their utterances, in whichever shard. */
static bool measure_speakers(shard *s, const sfe_corpus *corpus, sfe_error *error) {
    const batch *b = s->batch;
    bool *is_wanted = calloc(corpus->speaker_count, sizeof *is_wanted);
    sfe_corpus theirs = {.utterances = calloc(corpus->count, sizeof(sfe_utterance)),
                         .speaker_count = corpus->speaker_count};
    if (sfe_allocated(is_wanted, error) && sfe_allocated(theirs.utterances, error)) {
        for (size_t i = 0; i < s->count; i++)
            is_wanted[s->utterances[i].speaker_index] = true;
        for (size_t i = 0; i < corpus->count; i++)
            if (is_wanted[corpus->utterances[i].speaker_index])
                theirs.utterances[theirs.count++] = corpus->utterances[i];
        s->speakers =
            sfe_measure_speakers(b->model, &b->options, &theirs, b->jobs, &console, error);
    }
    free(is_wanted);
    free(theirs.utterances);
    return s->speakers != NULL;
}

static bool put_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    (void)worker;
    shard *s = user;
    task t = {s->batch, &s->utterances[index], s->speakers, true};
    const put_result result =
        destination_put(s->batch->output, index, t.utterance->key, compute, &t, error);
    if (result == PUT_FAILED || !sfe_monitor_check_cancel(&console, error))
        return false;
    if (result == PUT_SKIPPED) {
        console_print("%s", error->text);
        s->skipped++;
    }
    sfe_monitor_progress(&console, "extracting", ++s->done, s->count);
    return true;
}

/* So that options which do not suit the model are reported once, not for each utterance. */
static bool check_options(const batch *b, sfe_error *error) {
    if (needs_speakers(b))
        return true;
    sfe_stream *probe = sfe_stream_new(b->model, &b->options, error);
    const bool ok = probe != NULL;
    sfe_stream_free(probe);
    return ok;
}

static bool fail_skipped(const shard *s, sfe_error *error) {
    return sfe_fail(error, SFE_E_DATA, "skipped %zu of %zu recordings", (size_t)s->skipped,
                    s->count);
}

bool batch_run_corpus(const batch *b, const sfe_corpus *corpus, sfe_error *error) {
    const size_t first = corpus->count * b->shard / b->shard_count,
                 stop = corpus->count * (b->shard + 1) / b->shard_count;
    shard s = {.batch = b, .utterances = corpus->utterances + first, .count = stop - first};
    bool ok = check_options(b, error) && destination_open(b->output, b->jobs, error) &&
              (!needs_speakers(b) || measure_speakers(&s, corpus, error)) &&
              sfe_parallel(b->jobs, s.count, put_utterance, NULL, &s, error);
    /* A run that made nothing does not replace an older table. */
    if (ok && s.count > 0 && s.skipped == s.count)
        ok = fail_skipped(&s, error);
    ok = destination_close(b->output, ok, error);
    free(s.speakers);
    return ok && (s.skipped == 0 || fail_skipped(&s, error));
}
