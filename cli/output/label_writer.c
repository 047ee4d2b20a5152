#include "cli/output/label_writer.h"

#include "model/corpus/labels/label_source.h"

static const char *const names[] = {"tsv", "phn", "textgrid", "ctm", "jsonl", NULL};
static const label_format *const formats[] = {&labels_tsv, &labels_phn, &labels_textgrid,
                                              &labels_ctm, &labels_jsonl};

option label_format_option(int *format) {
    return (option){"format", "FORMAT", "in place of what the extension says", .choice = format,
                    .choices = names};
}

static bool label_format_names(const label_format *format, const char *path) {
    for (size_t i = 0; i < SFE_COUNT(format->extensions) && format->extensions[i]; i++)
        if (sfe_text_ends_with(path, format->extensions[i]))
            return true;
    return false;
}

const label_format *label_format_for(const char *path, int choice) {
    if (choice >= 0)
        return formats[choice];
    for (size_t i = 0; i < SFE_COUNT(formats); i++)
        if (label_format_names(formats[i], path))
            return formats[i];
    return NULL;
}

label_writer label_writer_make(const label_format *format, const sfe_utterance *utterance,
                               sfe_output *direct) {
    return (label_writer){
        .format = format,
        .file = {.key = utterance->key,
                 .rate = format == &labels_phn ? sfe_labels_sample_rate(utterance) : 0},
        .direct = format->header ? NULL : direct};
}

void label_writer_free(label_writer *w) {
    sfe_buffer_free(&w->file.bytes);
}

bool label_writer_flush(label_writer *w, sfe_output *output, sfe_error *error) {
    sfe_buffer *bytes = &w->file.bytes;
    const bool ok = sfe_output_write(output, sfe_buffer_data(bytes), sfe_buffer_size(bytes), error);
    sfe_buffer_drop(bytes, sfe_buffer_size(bytes));
    return ok;
}

bool label_writer_add(label_writer *w, label next, sfe_error *error) {
    if (!w->format->append(&w->file, &next, error))
        return false;
    w->file.end = next.time.end;
    return !w->direct || label_writer_flush(w, w->direct, error);
}

bool label_writer_end(label_writer *w, sfe_error *error) {
    const label_format *format = w->format;
    if (format->trailer && !sfe_buffer_print(&w->file.bytes, error, "%s", format->trailer))
        return false;
    if (!format->header)
        return true;
    sfe_buffer whole = {0}, body = w->file.bytes;
    const bool ok =
        format->header(&w->file, &whole, error) &&
        sfe_buffer_append(&whole, sfe_buffer_data(&body), sfe_buffer_size(&body), error);
    w->file.bytes = whole;
    sfe_buffer_free(&body);
    return ok;
}
