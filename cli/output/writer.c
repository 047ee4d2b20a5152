#include "cli/output/writer.h"

#include "cli/output/guard.h"
#include "cli/output/partial.h"
#include "common/text.h"

#include <string.h>
#include <unistd.h>

#define ADDRESS(name) &format_##name,
#define NAME(name) #name,
static const file_format *const formats[] = {FILE_FORMATS(ADDRESS)};
static const char *const format_names[] = {FILE_FORMATS(NAME) NULL};

option dtype_option(format_choice *choice) {
    static const char *const types[] = {"float32", "float16", NULL};
    return (option){"dtype", "TYPE", "of npy and raw output", .choice = &choice->dtype,
                    .choices = types};
}

option format_option(format_choice *choice) {
    return (option){"format", "FORMAT",
                    "in place of what the extension says, or of npy if there is none",
                    .choice = &choice->format, .choices = format_names};
}

const file_format *format_named_by(const char *path) {
    for (size_t i = 0; i < SFE_COUNT(formats); i++)
        for (size_t k = 0; k < MAX_EXTENSIONS && formats[i]->extensions[k]; k++)
            if (sfe_text_ends_with(path, formats[i]->extensions[k]))
                return formats[i];
    return sfe_text_ends_with(path, ".f16") ? &format_raw_float16 : NULL;
}

const file_format *format_for(const char *path, format_choice choice) {
    const file_format *format =
        choice.format == FORMAT_FROM_NAME ? format_named_by(path) : formats[choice.format];
    if (!format && strchr(basename(path), '.'))
        usage_error("cannot tell a format from the name '%s'; give --format", path);
    if (!format)
        format = &format_npy;
    if (!format->is_text && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        usage_error("not writing binary data to a terminal; give --format csv, or redirect it");
    if ((choice.dtype == DTYPE_FLOAT16 && sfe_text_ends_with(path, ".f32")) ||
        (choice.dtype == DTYPE_FLOAT32 && sfe_text_ends_with(path, ".f16")))
        usage_error("--dtype contradicts the name '%s'", path);
    if (choice.dtype != DTYPE_FLOAT16 || format == &format_raw_float16)
        return format;
    if (format != &format_npy && format != &format_raw)
        usage_error("--dtype is for npy and raw output");
    return format == &format_npy ? &format_npy_float16 : &format_raw_float16;
}

bool writer_open(writer *w, const char *path, const file_format *format, sfe_error *error) {
    *w = (writer){0};
    if (!guard_open(&w->output, path, WRITES_DATA, error))
        return false;
    return writer_begin(w, format, error);
}

bool writer_begin(writer *w, const file_format *format, sfe_error *error) {
    const bool must_hold = format->counts_rows && !w->output.is_temporary;
    return matrix_writer_begin(&w->matrix, format, must_hold ? NULL : &w->output, error);
}

sfe_sink writer_sink(writer *w) {
    return matrix_writer_sink(&w->matrix);
}

bool writer_close(writer *w, bool ok, sfe_error *error) {
    ok = partial_should_finish(ok, w->matrix.shape.rows > 0, error);
    if (ok)
        ok = matrix_writer_finish(&w->matrix, &w->output, error);
    if (ok)
        ok = guard_commit(&w->output, error);
    sfe_output_discard(&w->output);
    matrix_writer_free(&w->matrix);
    return ok;
}
