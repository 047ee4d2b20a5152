#include "cli/output/writer.h"

#include "model/corpus/labels/label_source.h"

#include <errno.h>
#include <unistd.h>

/* The bytes that are held in memory are 40 s of the default features. */
enum { MAX_HELD_BYTES = 8 << 20, COPY_BYTES = 64 << 10 };

static const char spool_action[] = "hold a long recording's features";

static void empty(sfe_buffer *bytes) {
    sfe_buffer_drop(bytes, sfe_buffer_size(bytes));
}

static bool write_buffer(sfe_output *output, const sfe_buffer *bytes, sfe_error *error) {
    return sfe_output_write(output, sfe_buffer_data(bytes), sfe_buffer_size(bytes), error);
}

void writer_free(writer *w) {
    if (w->spool > 0)
        close(w->spool);
    sfe_buffer_free(&w->about.tiers);
    sfe_buffer_free(&w->header);
    sfe_buffer_free(&w->body);
}

static bool make_header(writer *w, sfe_error *error) {
    empty(&w->header);
    return !w->format->header || w->format->header(&w->about, &w->header, error);
}

bool writer_begin(writer *w, const file_format *format, const sfe_utterance *utterance,
                  sfe_output *direct, sfe_error *error) {
    if (w->spool > 0)
        close(w->spool);
    empty(&w->body);
    sfe_buffer_free(&w->about.tiers);
    *w = (writer){.format = format,
                  .about = {.key = utterance->key, .row_seconds = 0.01},
                  .header = w->header,
                  .body = w->body};
    if (format->counts_samples)
        w->about.rate = sfe_labels_sample_rate(utterance);
    if (format->header_order == HEADER_LAST)
        return true;
    if (!make_header(w, error))
        return false;
    if (!direct || (format->header_order == HEADER_REWRITTEN && !direct->is_temporary))
        return true;
    w->direct = direct;
    w->start = ftello(direct->file);
    w->has_failed = !write_buffer(direct, &w->header, error);
    return !w->has_failed;
}

/* After a failure, the rows are still held, and what was passed on before is still good. */
static bool spill(writer *w, sfe_error *error) {
    const size_t size = sfe_buffer_size(&w->body);
    if (w->spool <= 0)
        w->spool = sfe_scratch_file(spool_action, error);
    if (w->spool < 0)
        return false;
    errno = ENOSPC; /* A short write gives no cause of its own. */
    if (pwrite(w->spool, sfe_buffer_data(&w->body), size, (off_t)w->passed_on) != (ssize_t)size)
        return sfe_fail_system(error, "$TMPDIR", spool_action);
    w->passed_on += size;
    empty(&w->body);
    return true;
}

static bool write_directly(writer *w, const void *bytes, size_t size, sfe_error *error) {
    w->has_failed = !sfe_output_write(w->direct, bytes, size, error);
    if (!w->has_failed)
        w->passed_on += size;
    return !w->has_failed;
}

/* Passes on what has just been encoded, unless the body is held. */
static bool flush(writer *w, sfe_error *error) {
    if (!w->direct)
        return true;
    if (!write_directly(w, sfe_buffer_data(&w->body), sfe_buffer_size(&w->body), error))
        return false;
    empty(&w->body);
    return true;
}

static bool add_rows(writer *w, const float *rows, size_t count, sfe_error *error) {
    const size_t width = w->about.width, size = count * width * sizeof *rows;
    if (w->format->check_rows && !w->format->check_rows(&w->about, error))
        return false;
    if (!w->format->append_row)
        return w->direct ? write_directly(w, rows, size, error)
                         : sfe_buffer_append(&w->body, rows, size, error);
    for (size_t t = 0; t < count; t++)
        if (!w->format->append_row(rows + t * width, width, &w->body, error))
            return false;
    return flush(w, error);
}

/* Goes back to an earlier count and size of the body. It is called after a failure. */
static bool take_back(writer *w, size_t count, size_t size) {
    w->about.count = count;
    w->body.tail = w->body.head + size;
    return false;
}

static bool take_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    writer *w = user;
    w->has_failed = sfe_buffer_size(&w->body) > MAX_HELD_BYTES && !spill(w, error);
    if (w->has_failed)
        return false;
    const size_t count_before = w->about.count, size_before = sfe_buffer_size(&w->body);
    w->about.width = width;
    w->about.count += count;
    w->has_failed = !add_rows(w, rows, count, error);
    return w->has_failed ? take_back(w, count_before, size_before) : true;
}

sfe_sink writer_sink(writer *w) {
    return (sfe_sink){.take = take_rows, .user = w};
}

bool writer_add_label(writer *w, label next, sfe_error *error) {
    const size_t count_before = w->about.count++, size_before = sfe_buffer_size(&w->body);
    if (!w->format->append_label(&w->about, &next, &w->body, error) || !flush(w, error))
        return take_back(w, count_before, size_before);
    w->about.end = next.time.end;
    return true;
}

bool writer_end_tier(writer *w, const char *name, double end, sfe_error *error) {
    if (!w->format->end_tier(&w->about, name, end, &w->body, error))
        return false;
    empty(&w->body);
    w->about.tier_count++;
    w->about.count = 0;
    w->about.end = 0;
    return true;
}

bool writer_end(writer *w, sfe_error *error) {
    if (w->format->trailer && !sfe_buffer_print(&w->body, error, "%s", w->format->trailer))
        return false;
    return make_header(w, error);
}

static bool rewrite_header(const writer *w, sfe_error *error) {
    const size_t size = sfe_buffer_size(&w->header);
    if (pwrite(fileno(w->direct->file), sfe_buffer_data(&w->header), size, w->start) !=
        (ssize_t)size)
        return sfe_fail_system(error, w->direct->path, "write");
    return true;
}

static bool write_header_and_spool(const writer *w, sfe_output *output, sfe_error *error) {
    char block[COPY_BYTES];
    if (!write_buffer(output, &w->header, error))
        return false;
    for (uint64_t at = 0; at < w->passed_on; at += COPY_BYTES) {
        const size_t size = sfe_min(COPY_BYTES, w->passed_on - at);
        if (pread(w->spool, block, size, (off_t)at) != (ssize_t)size)
            return sfe_fail_system(error, "$TMPDIR", spool_action);
        if (!sfe_output_write(output, block, size, error))
            return false;
    }
    return true;
}

bool writer_write(writer *w, sfe_output *output, sfe_error *error) {
    if (!w->direct && !write_header_and_spool(w, output, error))
        return false;
    if (w->direct && w->format->header_order == HEADER_REWRITTEN && !rewrite_header(w, error))
        return false;
    return write_buffer(output, &w->body, error);
}
