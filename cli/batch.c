#include "cli/batch.h"

#include "cli/console.h"
#include "cli/output/guesses.h"
#include "cli/output/kaldi_table.h"
#include "cli/output/partial.h"
#include "common/heap.h"
#include "common/parallel.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    WRITTEN,
    SKIPPED, /* The utterance or its key is at fault, and others may follow. */
    FAILED   /* The destination is at fault. */
} outcome;

static bool make_folder(const char *path, sfe_error *error) {
    const char *inside = lasting_text("%s/", path);
    if (!sfe_file_make_parents(inside, error))
        return false;
    if (access(inside, W_OK) != 0)
        return sfe_fail_system(error, path, "write in it");
    return true;
}

bool batch_open(output_batch *b, sfe_error *error) {
    sfe_fix_heap_thresholds(4 << 20); /* A pass of a wide model fits in this. */
    if (b->to.layout == TO_FILE)
        return true;
    if (b->to.layout == TO_FOLDER)
        return make_folder(b->to.path, error);
    if (!ordered_output_open(&b->table, &b->to, b->jobs, error))
        return false;
    return !b->to.script || guard_open(&b->script, b->to.script, b->to.kind, error);
}

void batch_close(output_batch *b) {
    ordered_output_close(&b->table);
    sfe_output_discard(&b->script);
}

/* Takes the writer from its beginning to its end. */
static outcome fill(const output_batch *b, const sfe_utterance *utterance, writer *w,
                    sfe_output *direct, sfe_error *error) {
    const bool is_whole = writer_begin(w, b->to.format, utterance, direct, error) &&
                          b->produce(b->user, utterance, w, error);
    if (!partial_should_finish(is_whole, w->about.count > 0, error))
        return w->has_failed ? FAILED : SKIPPED;
    return writer_end(w, error) ? WRITTEN : SKIPPED;
}

static outcome put_in_table(output_batch *b, size_t index, const sfe_utterance *utterance,
                            sfe_error *error) {
    ordered_output *table = &b->table;
    writer *w = ordered_output_reserve(table, index, error);
    if (!w)
        return FAILED;
    const outcome result =
        fill(b, utterance, w, table->writes_directly ? &table->output : NULL, error);
    return ordered_output_release(table, index, result == WRITTEN, error) ? result : FAILED;
}

static bool commit_file(writer *w, sfe_output *output, bool is_guess, sfe_error *error) {
    const bool is_whole = partial_check_whole(&(sfe_error){0});
    if (!writer_write(w, output, error))
        return false;
    if (is_guess && is_whole && !guesses_make_way(output->target, w, error))
        return false;
    return guard_commit(output, error);
}

/* A key may hold slashes, but each part must be a name. */
static bool check_stays_below(const char *key, const char *folder, size_t extension,
                              sfe_error *error) {
    for (const char *part = key;; part += strcspn(part, "/") + 1) {
        const size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return sfe_fail(
                error, SFE_E_DATA,
                "the key '%s' is not a plain path below %s; rename it, or write ark:FILE", key,
                folder);
        if (length + extension > NAME_MAX)
            return sfe_fail(error, SFE_E_DATA, "the key '%.40s...' is too long for a file's name",
                            key);
        if (!part[length])
            return true;
    }
}

/* As guard_open. A key with slashes gets folders of its own, and may not lead outside. */
static bool open_in_folder(sfe_output *output, const destination *to, const char *key,
                           sfe_error *error) {
    const char *folder = to->path, *extension = to->format->extensions[0];
    char path[PATH_MAX];
    const char *slash = sfe_text_ends_with(folder, "/") ? "" : "/";
    if (snprintf(path, sizeof path, "%s%s%s%s", folder, slash, key, extension) >= PATH_MAX)
        return sfe_fail(error, SFE_E_DATA, "the key '%.40s...' is too long for a path", key);
    if (!check_stays_below(key, folder, strlen(extension), error))
        return false;
    if (!sfe_file_make_parents(path, error))
        return false;
    return guard_open(output, path, to->kind, error);
}

static outcome put_in_file(const output_batch *b, const sfe_utterance *utterance,
                           sfe_error *error) {
    const destination *to = &b->to;
    const bool is_in_folder = to->layout == TO_FOLDER;
    sfe_output output;
    const bool is_open = is_in_folder ? open_in_folder(&output, to, utterance->key, error)
                                      : guard_open(&output, to->path, to->kind, error);
    if (!is_open)
        return SKIPPED;
    /* A guess is held whole, since its stamp depends on its contents. */
    const bool is_guess = is_in_folder && to->kind == WRITES_LABELS && output.is_temporary;
    writer w = {0};
    outcome result = fill(b, utterance, &w, is_guess ? NULL : &output, error);
    if (result == WRITTEN && !commit_file(&w, &output, is_guess, error))
        result = FAILED;
    writer_free(&w);
    sfe_output_discard(&output);
    return result;
}

static outcome put(output_batch *b, size_t index, const sfe_utterance *utterance,
                   sfe_error *error) {
    if (b->to.layout == TO_TABLE)
        return put_in_table(b, index, utterance, error);
    return put_in_file(b, utterance, error);
}

static bool commit_table(output_batch *b, sfe_error *error) {
    if (b->to.script)
        return kaldi_table_commit(&b->table, b->to.path, &b->script, error);
    return b->to.layout != TO_TABLE || guard_commit(&b->table.output, error);
}

bool batch_run_recording(output_batch *b, const sfe_utterance *recording, sfe_error *error) {
    b->jobs = 1;
    const bool is_written = batch_open(b, error) && put(b, 0, recording, error) == WRITTEN;
    const bool ok = is_written && commit_table(b, error);
    batch_close(b);
    return ok;
}

typedef struct {
    output_batch *batch;
    const sfe_utterance *utterances;
    size_t count;
    atomic_size_t done, skipped;
} corpus_run;

static bool put_utterance(void *user, size_t worker SFE_UNUSED, size_t index, sfe_error *error) {
    corpus_run *run = user;
    const outcome result = put(run->batch, index, &run->utterances[index], error);
    if (result == FAILED || !sfe_monitor_check_cancel(&console, error))
        return false;
    if (result == SKIPPED) {
        console_print("%s", error->text);
        run->skipped++;
    }
    const char *task = run->batch->to.format->append_label ? "labelling" : "extracting";
    sfe_monitor_progress(&console, task, ++run->done, run->count);
    return true;
}

bool batch_run_corpus(output_batch *b, const sfe_utterance *utterances, size_t count,
                      sfe_error *error) {
    corpus_run run = {.batch = b, .utterances = utterances, .count = count};
    if (!sfe_parallel(b->jobs, count, put_utterance, NULL, &run, error))
        return false;
    const size_t skipped = run.skipped;
    const bool made_nothing = count > 0 && skipped == count; /* An older table then stays. */
    if (!made_nothing && !commit_table(b, error))
        return false;
    if (skipped > 0)
        return sfe_fail(error, SFE_E_DATA, "skipped %zu of %zu recordings", skipped, count);
    return true;
}
