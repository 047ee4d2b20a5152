#include "cli/output/matrix_writer.h"

#include "common/temporary.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* 40 s of the default features. */
enum { MAX_HELD_BYTES = 8 << 20, COPY_BYTES = 64 << 10 };

static const char spool_action[] = "hold a long recording's features";

static bool fail_spool(sfe_error *error) {
    return sfe_fail_system(error, "$TMPDIR", spool_action);
}

static bool open_spool(matrix_writer *w, sfe_error *error) {
    const int fd = sfe_scratch_file(spool_action, error);
    if (fd < 0)
        return false;
    w->spool = fdopen(fd, "w+");
    if (!w->spool) {
        close(fd);
        return sfe_fail_memory(error);
    }
    setbuf(w->spool, NULL);
    return true;
}

static void discard_rows(matrix_writer *w) {
    if (w->spool)
        fclose(w->spool);
    w->spool = NULL;
    sfe_buffer_drop(&w->bytes, sfe_buffer_size(&w->bytes));
}

void matrix_writer_free(matrix_writer *w) {
    discard_rows(w);
    sfe_buffer_free(&w->bytes);
}

static size_t format_header(const matrix_writer *w, char header[MAX_HEADER_BYTES]) {
    return w->format->header ? w->format->header(&w->shape, header) : 0;
}

static bool write_header(const matrix_writer *w, sfe_output *output, sfe_error *error) {
    char header[MAX_HEADER_BYTES];
    return sfe_output_write(output, header, format_header(w, header), error);
}

bool matrix_writer_begin(matrix_writer *w, const file_format *format, sfe_output *direct,
                         sfe_error *error) {
    discard_rows(w);
    *w = (matrix_writer){.format = format,
                         .shape = {.row_seconds = 0.01},
                         .direct = direct,
                         .start = direct ? ftello(direct->file) : 0,
                         .bytes = w->bytes};
    if (!direct)
        return true;
    return write_header(w, direct, error);
}

/* After a failure, the rows are still held, and the spool's first `size` bytes are still good. */
static bool spill(matrix_writer *w, sfe_error *error) {
    const size_t size = sfe_buffer_size(&w->bytes);
    if (!w->spool && !open_spool(w, error))
        return false;
    if (fwrite(sfe_buffer_data(&w->bytes), size, 1, w->spool) != 1)
        return fail_spool(error);
    sfe_buffer_drop(&w->bytes, size);
    w->size += size;
    return true;
}

static bool write_bytes(matrix_writer *w, sfe_output *output, const void *bytes, size_t size,
                        sfe_error *error) {
    if (!sfe_output_write(output, bytes, size, error))
        return false;
    w->size += size;
    return true;
}

static bool write_encoded(matrix_writer *w, sfe_output *output, sfe_error *error) {
    const size_t size = sfe_buffer_size(&w->bytes);
    const bool ok = write_bytes(w, output, sfe_buffer_data(&w->bytes), size, error);
    sfe_buffer_drop(&w->bytes, size);
    return ok;
}

static bool encode_rows(matrix_writer *w, const float *rows, size_t count, sfe_error *error) {
    const size_t width = w->shape.width;
    if (!w->format->append_row)
        return sfe_buffer_append(&w->bytes, rows, count * width * sizeof *rows, error);
    for (size_t t = 0; t < count; t++)
        if (!w->format->append_row(rows + t * width, width, &w->bytes, error))
            return false;
    return true;
}

/* Adds all of the rows or none, so that the matrix can be finished even after a failure. */
static bool add_rows(matrix_writer *w, const float *rows, size_t count, sfe_error *error) {
    if (w->format->check && !w->format->check(&w->shape, error))
        return false;
    if (w->direct && !w->format->append_row)
        return write_bytes(w, w->direct, rows, count * w->shape.width * sizeof *rows, error);
    if (sfe_buffer_size(&w->bytes) > MAX_HELD_BYTES && !spill(w, error))
        return false;
    const size_t held = sfe_buffer_size(&w->bytes);
    if (!encode_rows(w, rows, count, error)) {
        w->bytes.tail = w->bytes.head + held;
        return false;
    }
    return !w->direct || write_encoded(w, w->direct, error);
}

static bool take_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    matrix_writer *w = user;
    w->shape.width = width;
    w->shape.rows += count;
    w->failed = !add_rows(w, rows, count, error);
    if (w->failed)
        w->shape.rows -= count;
    return !w->failed;
}

sfe_sink matrix_writer_sink(matrix_writer *w) {
    return (sfe_sink){.take = take_rows, .user = w};
}

static bool rewrite_header(const matrix_writer *w, sfe_error *error) {
    char header[MAX_HEADER_BYTES];
    const size_t size = format_header(w, header);
    if (pwrite(fileno(w->direct->file), header, size, w->start) != (ssize_t)size)
        return sfe_fail_system(error, w->direct->path, "write");
    return true;
}

static bool copy_spool(const matrix_writer *w, sfe_output *output, sfe_error *error) {
    char block[COPY_BYTES];
    for (uint64_t at = 0; at < w->size; at += COPY_BYTES) {
        const size_t size = sfe_min(COPY_BYTES, w->size - at);
        if (pread(fileno(w->spool), block, size, (off_t)at) != (ssize_t)size)
            return fail_spool(error);
        if (!sfe_output_write(output, block, size, error))
            return false;
    }
    return true;
}

static bool write_buffered(matrix_writer *w, sfe_output *output, sfe_error *error) {
    if (!write_header(w, output, error))
        return false;
    if (!copy_spool(w, output, error))
        return false;
    return write_encoded(w, output, error);
}

bool matrix_writer_finish(matrix_writer *w, sfe_output *output, sfe_error *error) {
    char header[MAX_HEADER_BYTES];
    const char *trailer = w->format->trailer ? w->format->trailer : "";
    if (!w->direct && !write_buffered(w, output, error))
        return false;
    if (w->direct && w->format->counts_rows && !rewrite_header(w, error))
        return false;
    w->size += format_header(w, header) + strlen(trailer);
    discard_rows(w);
    return sfe_output_write(output, trailer, strlen(trailer), error);
}
