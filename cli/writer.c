#include "cli/writer.h"

#include "dsp/text.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { NPY_HEADER_BYTES = 128 };

static const char *const format_names[] = {"npy", "csv", "raw", NULL};
static const char *const extensions[] = {".npy", ".csv", ".f32"};

option format_option(int *format) {
    return (option){
        "format", "FORMAT",
        "npy, csv or raw (float32); by default from the extension,\nor npy if there is none",
        .choice = format, .choices = format_names};
}

const char *format_extension(file_format format) {
    return extensions[format];
}

static file_format format_by_name(const char *path) {
    for (size_t i = 0; i < SFE_COUNT(extensions); i++)
        if (sfe_text_ends_with(path, extensions[i]))
            return (file_format)i;
    if (sfe_text_ends_with(path, ".raw") || sfe_text_ends_with(path, ".bin"))
        return FORMAT_RAW;
    if (strchr(basename(path), '.'))
        usage_error("cannot tell a format from the name '%s'; give --format", path);
    return FORMAT_NPY;
}

file_format format_for(const char *path, int format) {
    const file_format chosen =
        format == FORMAT_FROM_NAME ? format_by_name(path) : (file_format)format;
    if (chosen != FORMAT_CSV && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        usage_error("not writing binary data to a terminal; give --format csv, or redirect it");
    return chosen;
}

static bool write_npy_header(writer *w, sfe_error *error) {
    char header[NPY_HEADER_BYTES] = "\x93NUMPY\x01";
    header[8] = NPY_HEADER_BYTES - 10;
    const size_t used =
        10 + (size_t)snprintf(header + 10, sizeof header - 10,
                              "{'descr': '<f4', 'fortran_order': False, 'shape': (%" PRIu64
                              ", %zu), }",
                              w->rows, w->width);
    memset(header + used, ' ', sizeof header - used);
    header[sizeof header - 1] = '\n';
    return sfe_output_write(&w->output, header, sizeof header, error);
}

bool writer_open(writer *w, const char *path, file_format format, sfe_error *error) {
    *w = (writer){.format = format};
    if (!sfe_output_open(&w->output, path, error))
        return false;
    if (format != FORMAT_NPY)
        return true;
    if (w->output.temporary)
        return write_npy_header(w, error);
    w->spool = tmpfile();
    return w->spool || sfe_fail_system(error, "a temporary file", "create");
}

static void print_csv(FILE *file, const float *rows, size_t count, size_t width) {
    /* Nine digits give every float back exactly. */
    for (size_t i = 0; i < count * width; i++)
        fprintf(file, "%.9g%c", rows[i], (i + 1) % width ? ',' : '\n');
}

static bool take_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    writer *w = user;
    FILE *file = w->spool ? w->spool : w->output.file;
    w->width = width;
    w->rows += count;
    if (w->format == FORMAT_CSV)
        print_csv(file, rows, count, width);
    else if (count > 0)
        fwrite(rows, width * sizeof *rows, count, file);
    if (!w->output.temporary) /* whoever reads a pipe is waiting for these rows */
        fflush(w->output.file);
    return !ferror(file) ||
           sfe_fail_system(error, w->spool ? "a temporary file" : w->output.path, "write");
}

sfe_sink writer_sink(writer *w) {
    return (sfe_sink){take_rows, w};
}

static bool finish_npy(writer *w, sfe_error *error) {
    if (fseek(w->spool ? w->spool : w->output.file, 0, SEEK_SET) != 0)
        return sfe_fail_system(error, w->output.path, "write");
    bool ok = write_npy_header(w, error);
    char block[65536];
    for (size_t size; ok && w->spool && (size = fread(block, 1, sizeof block, w->spool)) > 0;)
        ok = sfe_output_write(&w->output, block, size, error);
    return ok &&
           (!w->spool || !ferror(w->spool) || sfe_fail_system(error, "a temporary file", "read"));
}

bool writer_close(writer *w, bool ok, sfe_error *error) {
    ok = ok && (w->format != FORMAT_NPY || finish_npy(w, error)) &&
         sfe_output_commit(&w->output, false, error);
    sfe_output_discard(&w->output);
    if (w->spool)
        fclose(w->spool);
    w->spool = NULL;
    return ok;
}
