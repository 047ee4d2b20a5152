#include "cli/output/writer.h"

#include "common/text.h"

#include <string.h>
#include <unistd.h>

static const char *const format_names[] = {"npy", "csv", "raw", "htk", NULL};
static const char *const extensions[] = {".npy", ".csv", ".f32", ".htk"};

option format_option(int *format) {
    return (option){
        "format", "FORMAT",
        "npy, csv, raw (float32) or htk; by default from the\nextension, or npy if there is none",
        .choice = format, .choices = format_names};
}

const char *format_extension(file_format format) {
    return extensions[format];
}

int format_named_by(const char *path) {
    for (size_t i = 0; i < SFE_COUNT(extensions); i++)
        if (sfe_text_ends_with(path, extensions[i]))
            return (int)i;
    if (sfe_text_ends_with(path, ".raw") || sfe_text_ends_with(path, ".bin"))
        return FORMAT_RAW;
    return FORMAT_FROM_NAME;
}

file_format format_for(const char *path, int format) {
    format = format == FORMAT_FROM_NAME ? format_named_by(path) : format;
    if (format == FORMAT_FROM_NAME && strchr(basename(path), '.'))
        usage_error("cannot tell a format from the name '%s'; give --format", path);
    if (format != FORMAT_CSV && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        usage_error("not writing binary data to a terminal; give --format csv, or redirect it");
    return format == FORMAT_FROM_NAME ? FORMAT_NPY : (file_format)format;
}

bool writer_open(writer *w, const char *path, file_format format, sfe_error *error) {
    *w = (writer){0};
    if (!sfe_output_open(&w->output, path, error))
        return false;
    const bool must_hold = format_counts_rows(format) && !w->output.temporary;
    return matrix_writer_begin(&w->matrix_writer, format, must_hold ? NULL : &w->output, error);
}

sfe_sink writer_sink(writer *w) {
    return matrix_writer_sink(&w->matrix_writer);
}

bool writer_close(writer *w, bool ok, sfe_error *error) {
    ok = ok && matrix_writer_finish(&w->matrix_writer, &w->output, error) &&
         sfe_output_commit(&w->output, false, error);
    sfe_output_discard(&w->output);
    matrix_writer_free(&w->matrix_writer);
    return ok;
}
