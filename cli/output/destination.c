#include "cli/output/destination.h"

#include "cli/output/folder.h"
#include "cli/output/partial.h"
#include "cli/shared_options.h"
#include "common/text.h"

#include <string.h>

destination destination_parse(const char *output, format_choice choice, bool is_for_corpus) {
    destination d = {.path = output};
    if (kaldi_table_parse((char *)output, &d.table_paths)) {
        if (choice.format != FORMAT_FROM_NAME)
            usage_error("--format does not apply to a Kaldi table; for text, write ark,t:FILE");
        if (choice.dtype == DTYPE_FLOAT16)
            usage_error("--dtype is for npy and raw output");
        d.kind = TO_TABLE;
        return d;
    }
    if (sfe_text_ends_with(output, ".ark") && choice.format == FORMAT_FROM_NAME &&
        !sfe_is_folder(output))
        usage_error("for a Kaldi archive, write ark:%s", output);
    if (is_for_corpus &&
        (strcmp(output, "-") == 0 || (format_named_by(output) && !sfe_is_folder(output))))
        usage_error("a corpus gives many matrices, so its output is a folder or ark:FILE, not '%s'",
                    output);
    d.kind = is_for_corpus ? TO_FOLDER : TO_FILE;
    d.format = format_for(is_for_corpus ? "" : output, choice);
    return d;
}

void destination_require(const destination *d) {
    guard_require(d->kind == TO_TABLE ? d->table_paths.archive : d->path);
    guard_require(d->table_paths.script);
}

bool destination_open(destination *d, size_t threads, sfe_error *error) {
    if (d->kind == TO_FILE)
        return true;
    if (d->kind == TO_FOLDER)
        return folder_make(d->path, error);
    d->table = kaldi_table_open(&d->table_paths, threads, error);
    return d->table != NULL;
}

bool destination_close(destination *d, bool ok, sfe_error *error) {
    ok = kaldi_table_close(d->table, ok, error);
    d->table = NULL;
    return ok;
}

static put_result close_file(const destination *d, writer *w, bool is_whole, sfe_error *error) {
    const bool is_at_fault = is_whole || w->matrix.failed;
    w->matrix.shape.row_seconds = d->row_seconds;
    if (writer_close(w, is_whole, error))
        return PUT_WRITTEN;
    return is_at_fault ? PUT_FAILED : PUT_SKIPPED;
}

static put_result put_in_file(const destination *d, producer *produce, void *user,
                              sfe_error *error) {
    writer w;
    if (!writer_open(&w, d->path, d->format, error))
        return close_file(d, &w, false, error);
    return close_file(d, &w, produce(user, writer_sink(&w), error), error);
}

typedef struct {
    const destination *folder;
    const char *key;
    writer writer;
} member;

static bool open_member(member *m, sfe_error *error) {
    const destination *d = m->folder;
    if (!folder_open_member(&m->writer.output, d->path, m->key, d->format->extensions[0],
                            WRITES_DATA, error))
        return false;
    return writer_begin(&m->writer, d->format, error);
}

/* The file is opened late, so that a recording that cannot be read leaves no empty folders. */
static bool take_for_member(void *user, const float *rows, size_t count, size_t width,
                            sfe_error *error) {
    member *m = user;
    const sfe_sink sink = writer_sink(&m->writer);
    if (!m->writer.output.file && !open_member(m, error))
        return false;
    return sink.take(sink.user, rows, count, width, error);
}

static put_result put_in_table(kaldi_table *t, size_t index, const char *key, producer *produce,
                               void *user, sfe_error *error) {
    matrix_writer *r = kaldi_table_begin(t, index, key, error);
    if (!r)
        return PUT_FAILED;
    bool ok = kaldi_table_check_key(key, error);
    if (ok)
        ok = produce(user, matrix_writer_sink(r), error);
    const bool is_kept = partial_should_finish(ok, r->shape.rows > 0, error);
    const bool is_at_fault = r->failed && !is_kept;
    if (!kaldi_table_end(t, index, is_kept, error) || is_at_fault)
        return PUT_FAILED;
    return is_kept ? PUT_WRITTEN : PUT_SKIPPED;
}

put_result destination_put(destination *d, size_t index, const char *key, producer *produce,
                           void *user, sfe_error *error) {
    if (d->kind == TO_TABLE)
        return put_in_table(d->table, index, key, produce, user, error);
    if (d->kind == TO_FILE)
        return put_in_file(d, produce, user, error);
    member m = {.folder = d, .key = key};
    return close_file(d, &m.writer,
                      produce(user, (sfe_sink){.take = take_for_member, .user = &m}, error), error);
}

bool destination_put_only(destination *d, const char *key, producer *produce, void *user,
                          sfe_error *error) {
    bool ok = destination_open(d, 1, error);
    if (ok)
        ok = destination_put(d, 0, key, produce, user, error) == PUT_WRITTEN;
    return destination_close(d, ok, error);
}
