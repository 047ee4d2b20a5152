#include "cli/label_batch.h"

#include "cli/console.h"
#include "cli/output/folder.h"
#include "cli/output/guesses.h"
#include "cli/output/partial.h"
#include "common/parallel.h"
#include "model/corpus/labels/label_source.h"

#include <stdlib.h>

static bool open_for_recording(const label_batch *b, const char *key, sfe_output *output,
                               sfe_error *error) {
    if (!b->is_folder)
        return guard_open(output, b->output, b->kind, error);
    if (!folder_make(b->output, error))
        return false;
    return folder_open_member(output, b->output, key, b->format->extensions[0], b->kind, error);
}

/* The writer holds all of a file that goes to a folder. */
static bool commit(const label_batch *b, label_writer *w, sfe_output *output, sfe_error *error) {
    const bool is_guess = b->is_folder && b->kind == WRITES_LABELS && output->is_temporary;
    const bool is_whole = partial_check_whole(&(sfe_error){0});
    if (is_guess && is_whole && !guesses_make_way(output->target, &w->file.bytes, error))
        return false;
    return label_writer_flush(w, output, error) && guard_commit(output, error);
}

bool label_batch_run_recording(const label_batch *b, const sfe_utterance *recording,
                               sfe_error *error) {
    sfe_output output;
    if (!open_for_recording(b, recording->key, &output, error))
        return false;
    label_writer w = label_writer_make(b->format, recording, b->is_folder ? NULL : &output);
    const bool is_whole = b->produce(b->user, recording, &w, error);
    bool ok = false;
    if (!partial_should_finish(is_whole, w.file.count > 0, error))
        goto done;
    if (!label_writer_end(&w, error))
        goto done;
    ok = commit(b, &w, &output, error);
done:
    label_writer_free(&w);
    sfe_output_discard(&output);
    return ok;
}

typedef struct {
    const label_batch *batch;
    const sfe_utterance *utterances;
    size_t count;
    sfe_output output; /* unless they go to a folder */
    atomic_size_t skipped;
    label_writer writers[SFE_MAX_THREADS]; /* with no format after a failure */
} corpus_run;

static bool skip(corpus_run *run, sfe_error *error) {
    if (!sfe_monitor_check_cancel(&console, error))
        return false;
    console_print("%s", error->text);
    run->skipped++;
    return true;
}

static bool label_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    corpus_run *run = user;
    const label_batch *b = run->batch;
    label_writer *w = &run->writers[worker];
    label_writer_free(w);
    *w = label_writer_make(b->format, &run->utterances[index], NULL);
    if (b->produce(b->user, &run->utterances[index], w, error) && label_writer_end(w, error))
        return true;
    w->format = NULL;
    return skip(run, error);
}

static bool write_member(corpus_run *run, label_writer *w, sfe_error *error) {
    sfe_output output;
    if (!folder_open_member(&output, run->batch->output, w->file.key, w->format->extensions[0],
                            run->batch->kind, error))
        return skip(run, error);
    const bool ok = commit(run->batch, w, &output, error);
    sfe_output_discard(&output);
    return ok;
}

static bool write_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    corpus_run *run = user;
    label_writer *w = &run->writers[worker];
    sfe_monitor_progress(&console, "labelling", index + 1, run->count);
    if (!w->format)
        return true;
    return run->batch->is_folder ? write_member(run, w, error)
                                 : label_writer_flush(w, &run->output, error);
}

static bool write_all(corpus_run *run, sfe_error *error) {
    const label_batch *b = run->batch;
    if (!(b->is_folder ? folder_make(b->output, error)
                       : guard_open(&run->output, b->output, b->kind, error)))
        return false;
    if (!sfe_parallel(b->jobs, run->count, label_utterance, write_utterance, run, error))
        return false;
    const bool made_nothing = run->count > 0 && run->skipped == run->count;
    if (!b->is_folder && !made_nothing && !guard_commit(&run->output, error))
        return false;
    if (run->skipped > 0)
        return sfe_fail(error, SFE_E_DATA, "skipped %zu of %zu recordings", (size_t)run->skipped,
                        run->count);
    return true;
}

bool label_batch_run_corpus(const label_batch *b, const sfe_utterance *utterances, size_t count,
                            sfe_error *error) {
    corpus_run run = {.batch = b, .utterances = utterances, .count = count};
    const bool ok = write_all(&run, error);
    for (size_t i = 0; i < SFE_MAX_THREADS; i++)
        label_writer_free(&run.writers[i]);
    sfe_output_discard(&run.output);
    return ok;
}
