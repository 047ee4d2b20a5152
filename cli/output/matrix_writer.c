#include "cli/output/matrix_writer.h"

#include "common/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* 40 s of the default features. */
enum { MAX_HELD_BYTES = 8 << 20, COPY_BYTES = 256 << 10 };

static const char *spool_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

static bool fail_spool(sfe_error *error) {
    return sfe_fail_system(error, spool_folder(), "hold a long recording's features");
}

static bool open_spool(record *r, sfe_error *error) {
    char *name = sfe_text_format("%s/sparsefeat-XXXXXX", spool_folder());
    const int fd = name ? mkostemp(name, O_CLOEXEC) : -1;
    if (fd >= 0 && (unlink(name) != 0 || !(r->spool = fdopen(fd, "w+"))))
        close(fd);
    free(name);
    return r->spool || fail_spool(error);
}

static void forget_rows(record *r) {
    if (r->spool)
        fclose(r->spool);
    r->spool = NULL;
    sfe_buffer_drop(&r->bytes, sfe_buffer_size(&r->bytes));
}

void record_free(record *r) {
    forget_rows(r);
    sfe_buffer_free(&r->bytes);
}

static bool write_head(const record *r, sfe_output *output, sfe_error *error) {
    char head[MAX_HEAD_BYTES];
    return sfe_output_write(output, head, layout_head(&r->matrix, head), error);
}

bool record_begin(record *r, file_format format, sfe_output *through, sfe_error *error) {
    forget_rows(r);
    *r = (record){.matrix = {.format = format, .row_seconds = 0.01},
                  .through = through,
                  .start = through ? ftello(through->file) : 0,
                  .bytes = r->bytes};
    return !through || write_head(r, through, error);
}

static bool pass_on(record *r, const void *bytes, size_t size, sfe_error *error) {
    r->size += size;
    if (!r->through)
        return (r->spool || open_spool(r, error)) &&
               (size == 0 || fwrite(bytes, size, 1, r->spool) == 1 || fail_spool(error));
    /* Whoever reads a pipe is waiting for these rows. */
    return sfe_output_write(r->through, bytes, size, error) &&
           (r->through->temporary || fflush(r->through->file) == 0 ||
            sfe_fail_system(error, r->through->path, "write"));
}

static bool add_rows(record *r, const float *rows, size_t count, sfe_error *error) {
    const bool passes = r->through || r->spool;
    if (passes && layout_is_native(r->matrix.format))
        return pass_on(r, rows, count * r->matrix.width * sizeof *rows, error);
    if (!layout_append_rows(&r->matrix, rows, count, &r->bytes, error))
        return false;
    const size_t size = sfe_buffer_size(&r->bytes);
    if (!passes && size <= MAX_HELD_BYTES)
        return true;
    const bool ok = pass_on(r, sfe_buffer_data(&r->bytes), size, error);
    sfe_buffer_drop(&r->bytes, size);
    return ok;
}

static bool take_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    record *r = user;
    r->matrix.width = width;
    r->matrix.rows += count;
    r->failed = !layout_check(&r->matrix, error) || !add_rows(r, rows, count, error);
    return !r->failed;
}

sfe_sink record_sink(record *r) {
    return (sfe_sink){take_rows, r};
}

static bool mend_head(const record *r, sfe_error *error) {
    char head[MAX_HEAD_BYTES];
    const size_t size = layout_head(&r->matrix, head);
    FILE *file = r->through->file;
    return !layout_counts_rows(r->matrix.format) ||
           (fflush(file) == 0 && pwrite(fileno(file), head, size, r->start) == (ssize_t)size) ||
           sfe_fail_system(error, r->through->path, "write");
}

static bool pour_spool(record *r, sfe_output *output, sfe_error *error) {
    char *block = sfe_buffer_room(&r->bytes, COPY_BYTES, error);
    bool ok = block && (fseeko(r->spool, 0, SEEK_SET) == 0 || fail_spool(error));
    for (size_t size; ok && (size = fread(block, 1, COPY_BYTES, r->spool)) > 0;)
        ok = sfe_output_write(output, block, size, error);
    return ok && (!ferror(r->spool) || fail_spool(error));
}

static bool pour(record *r, sfe_output *output, sfe_error *error) {
    if (r->spool)
        return pour_spool(r, output, error);
    r->size = sfe_buffer_size(&r->bytes);
    return sfe_output_write(output, sfe_buffer_data(&r->bytes), r->size, error);
}

bool record_finish(record *r, sfe_output *output, sfe_error *error) {
    char head[MAX_HEAD_BYTES];
    const char *tail = layout_tail(&r->matrix);
    const bool ok = (r->through ? mend_head(r, error)
                                : write_head(r, output, error) && pour(r, output, error)) &&
                    sfe_output_write(output, tail, strlen(tail), error);
    r->size += layout_head(&r->matrix, head) + strlen(tail);
    forget_rows(r);
    return ok;
}
