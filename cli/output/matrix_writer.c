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

static bool open_spool(matrix_writer *r, sfe_error *error) {
    char *name = sfe_text_format("%s/sparsefeat-XXXXXX", spool_folder());
    const int fd = name ? mkostemp(name, O_CLOEXEC) : -1;
    if (fd >= 0 && (unlink(name) != 0 || !(r->spool = fdopen(fd, "w+"))))
        close(fd);
    free(name);
    return r->spool || fail_spool(error);
}

static void discard_rows(matrix_writer *r) {
    if (r->spool)
        fclose(r->spool);
    r->spool = NULL;
    sfe_buffer_drop(&r->bytes, sfe_buffer_size(&r->bytes));
}

void matrix_writer_free(matrix_writer *r) {
    discard_rows(r);
    sfe_buffer_free(&r->bytes);
}

static bool write_header(const matrix_writer *r, sfe_output *output, sfe_error *error) {
    char header[MAX_HEADER_BYTES];
    return sfe_output_write(output, header, format_header(&r->matrix, header), error);
}

bool matrix_writer_begin(matrix_writer *r, file_format format, sfe_output *direct,
                         sfe_error *error) {
    discard_rows(r);
    *r = (matrix_writer){.matrix = {.format = format, .row_seconds = 0.01},
                         .direct = direct,
                         .start = direct ? ftello(direct->file) : 0,
                         .bytes = r->bytes};
    return !direct || write_header(r, direct, error);
}

static bool write_rows(matrix_writer *r, const void *bytes, size_t size, sfe_error *error) {
    r->size += size;
    if (!r->direct)
        return (r->spool || open_spool(r, error)) &&
               (size == 0 || fwrite(bytes, size, 1, r->spool) == 1 || fail_spool(error));
    /* Whoever reads a pipe is waiting for these rows. */
    return sfe_output_write(r->direct, bytes, size, error) &&
           (r->direct->temporary || fflush(r->direct->file) == 0 ||
            sfe_fail_system(error, r->direct->path, "write"));
}

static bool add_rows(matrix_writer *r, const float *rows, size_t count, sfe_error *error) {
    const bool passes = r->direct || r->spool;
    if (passes && format_is_native(r->matrix.format))
        return write_rows(r, rows, count * r->matrix.width * sizeof *rows, error);
    if (!format_append_rows(&r->matrix, rows, count, &r->bytes, error))
        return false;
    const size_t size = sfe_buffer_size(&r->bytes);
    if (!passes && size <= MAX_HELD_BYTES)
        return true;
    const bool ok = write_rows(r, sfe_buffer_data(&r->bytes), size, error);
    sfe_buffer_drop(&r->bytes, size);
    return ok;
}

static bool take_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    matrix_writer *r = user;
    r->matrix.width = width;
    r->matrix.rows += count;
    r->failed = !format_check(&r->matrix, error) || !add_rows(r, rows, count, error);
    return !r->failed;
}

sfe_sink matrix_writer_sink(matrix_writer *r) {
    return (sfe_sink){take_rows, r};
}

static bool rewrite_header(const matrix_writer *r, sfe_error *error) {
    char header[MAX_HEADER_BYTES];
    const size_t size = format_header(&r->matrix, header);
    FILE *file = r->direct->file;
    return !format_counts_rows(r->matrix.format) ||
           (fflush(file) == 0 && pwrite(fileno(file), header, size, r->start) == (ssize_t)size) ||
           sfe_fail_system(error, r->direct->path, "write");
}

static bool copy_spool(matrix_writer *r, sfe_output *output, sfe_error *error) {
    char *block = sfe_buffer_room(&r->bytes, COPY_BYTES, error);
    bool ok = block && (fseeko(r->spool, 0, SEEK_SET) == 0 || fail_spool(error));
    for (size_t size; ok && (size = fread(block, 1, COPY_BYTES, r->spool)) > 0;)
        ok = sfe_output_write(output, block, size, error);
    return ok && (!ferror(r->spool) || fail_spool(error));
}

static bool write_buffered(matrix_writer *r, sfe_output *output, sfe_error *error) {
    if (r->spool)
        return copy_spool(r, output, error);
    r->size = sfe_buffer_size(&r->bytes);
    return sfe_output_write(output, sfe_buffer_data(&r->bytes), r->size, error);
}

bool matrix_writer_finish(matrix_writer *r, sfe_output *output, sfe_error *error) {
    char header[MAX_HEADER_BYTES];
    const char *tail = format_trailer(&r->matrix);
    const bool ok =
        (r->direct ? rewrite_header(r, error)
                   : write_header(r, output, error) && write_buffered(r, output, error)) &&
        sfe_output_write(output, tail, strlen(tail), error);
    r->size += format_header(&r->matrix, header) + strlen(tail);
    discard_rows(r);
    return ok;
}
