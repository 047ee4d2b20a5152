#include "cli/output/label_format.h"

#include "cli/output/csv_cell.h"
#include "common/text.h"
#include "model/corpus/labels/labels.h"
#include "model/corpus/npy.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static bool refuse(const char *format, const char *part, const char *text, sfe_error *error) {
    return sfe_fail(error, SFE_E_DATA, "%s cannot hold the %s '%.100s'; use JSON lines", format,
                    part, text);
}

/* Readers trim a name. */
static bool check_ends(const char *text, const char *format, sfe_error *error) {
    if (*text && (isspace((unsigned char)*text) || isspace((unsigned char)text[strlen(text) - 1])))
        return refuse(format, "space around", text, error);
    return true;
}

/* Fails if `text` holds a control character, or a space where those part the columns. */
static bool check_text(const char *text, const char *format, bool allows_spaces, sfe_error *error) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (iscntrl(*c) || (*c == ' ' && !allows_spaces))
            return refuse(format, *c == ' ' ? "space in" : "control character in", text, error);
    return check_ends(text, format, error);
}

/* Audacity and TIMIT know no quoting, so a name is bare unless it would be read as a quoted one. */
static bool append_last_column(label_file *file, const char *name, const char *format,
                               sfe_error *error) {
    if (sfe_is_triphone(name))
        return refuse(format, "contexts of the triphone", name, error);
    file->count++;
    if (*name != '"' || !sfe_text_ends_with(name + 1, "\""))
        return sfe_buffer_print(&file->bytes, error, "%s\n", name);
    return append_quoted(&file->bytes, name, error) && sfe_buffer_print(&file->bytes, error, "\n");
}

static bool append_tsv(label_file *file, const label *next, sfe_error *error) {
    return check_text(next->name, "a line of text", true, error) &&
           sfe_buffer_print(&file->bytes, error, "%.7f\t%.7f\t", next->time.start,
                            next->time.end) &&
           append_last_column(file, next->name, "a line of text", error);
}

static bool append_phn(label_file *file, const label *next, sfe_error *error) {
    return check_text(next->name, "a .phn", false, error) &&
           sfe_buffer_print(&file->bytes, error, "%lld %lld ",
                            llround(next->time.start * file->rate),
                            llround(next->time.end * file->rate)) &&
           append_last_column(file, next->name, "a .phn", error);
}

/* The key is written as it is. NIST's validator allows fewer characters than sclite does, but a key
 * without its slashes could be that of another recording. */
static bool append_ctm(label_file *file, const label *next, sfe_error *error) {
    const double start = round(1e4 * next->time.start), end = round(1e4 * next->time.end);
    char confidence[16] = "";
    if (next->confidence >= 0)
        snprintf(confidence, sizeof confidence, " %.3f", next->confidence);
    if (*file->key == '#' || strncmp(file->key, ";;", 2) == 0)
        return refuse("CTM", "comment mark that starts", file->key, error);
    file->count++;
    return check_text(file->key, "CTM", false, error) &&
           check_text(next->name, "CTM", false, error) &&
           sfe_buffer_print(&file->bytes, error, "%s 1 %.4f %.4f %s%s\n", file->key, start / 1e4,
                            (end - start) / 1e4, next->name, confidence);
}

static bool append_json(label_file *file, const label *next, sfe_error *error) {
    json_t *confidence =
        next->confidence >= 0 ? json_real(round(1e3 * next->confidence) / 1e3) : NULL;
    json_t *object =
        json_pack("{s:s, s:f, s:f, s:s, s:o*}", "key", file->key, "start", next->time.start, "end",
                  next->time.end, "phone", next->name, "confidence", confidence);
    char *line = json_dumps(object, JSON_REAL_PRECISION(14));
    json_decref(object);
    if (!line)
        return sfe_fail(error, SFE_E_DATA, "%s: JSON cannot hold a name that is not UTF-8",
                        file->key);
    file->count++;
    const bool ok = sfe_buffer_print(&file->bytes, error, "%s\n", line);
    free(line);
    return ok;
}

static bool append_interval(label_file *file, sfe_segment time, const char *name,
                            sfe_error *error) {
    return sfe_buffer_print(
               &file->bytes, error,
               "        intervals [%zu]:\n            xmin = %.14g\n            xmax = "
               "%.14g\n            text = ",
               ++file->count, time.start, time.end) &&
           append_quoted(&file->bytes, name, error) && sfe_buffer_print(&file->bytes, error, "\n");
}

/* A tier has no gaps, so an empty interval fills each. */
static bool append_textgrid(label_file *file, const label *next, sfe_error *error) {
    const double rounding = 1e-7;
    sfe_segment time = next->time;
    if (time.start < file->end - rounding || time.end <= fmax(time.start, file->end))
        return sfe_fail(error, SFE_E_DATA,
                        "a TextGrid cannot hold the empty or overlapping segment at %.3f s",
                        time.start);
    if (time.start < file->end + rounding)
        time.start = file->end;
    else if (!append_interval(file, (sfe_segment){.start = file->end, .end = time.start}, "",
                              error))
        return false;
    return check_ends(next->name, "a TextGrid", error) &&
           append_interval(file, time, next->name, error);
}

static bool write_textgrid_header(const label_file *file, sfe_buffer *header, sfe_error *error) {
    if (file->count == 0)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: too short for a phone, and a TextGrid cannot be empty", file->key);
    return sfe_buffer_print(
        header, error,
        "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n"
        "xmin = 0\nxmax = %.14g\ntiers? <exists>\nsize = 1\nitem []:\n"
        "    item [1]:\n        class = \"IntervalTier\"\n        name = \"phones\"\n"
        "        xmin = 0\n        xmax = %.14g\n        intervals: size = %zu\n",
        file->end, file->end, file->count);
}

const label_format labels_tsv = {.extensions = {".tsv", ".txt", ".lab"}, .append = append_tsv};
const label_format labels_phn = {.extensions = {".phn"}, .append = append_phn};
const label_format labels_ctm = {.extensions = {".ctm"}, .has_keys = true, .append = append_ctm};
const label_format labels_jsonl = {
    .extensions = {".jsonl", ".ndjson", ".json"}, .has_keys = true, .append = append_json};
const label_format labels_textgrid = {
    .extensions = {".TextGrid"}, .append = append_textgrid, .header = write_textgrid_header};

static bool append_line(label_file *file, const label *next, sfe_error *error) {
    file->count++;
    return check_text(next->name, "a line of text", true, error) &&
           append_csv_cell(&file->bytes, next->name, error) &&
           sfe_buffer_print(&file->bytes, error, "\n");
}

static bool append_token(label_file *file, const label *next, sfe_error *error) {
    file->count++;
    return check_text(next->name, "a Kaldi table", false, error) &&
           sfe_buffer_print(&file->bytes, error, " %s", next->name);
}

static bool write_key(const label_file *file, sfe_buffer *header, sfe_error *error) {
    return check_text(file->key, "a Kaldi table", false, error) &&
           sfe_buffer_print(header, error, "%s", file->key);
}

static bool append_string(label_file *file, const label *next, sfe_error *error) {
    const size_t size = file->longest * sizeof(uint32_t);
    int32_t *to = sfe_buffer_room(&file->bytes, size, error);
    if (!to)
        return false;
    memset(to, 0, size);
    const uint8_t *name = (const uint8_t *)next->name;
    if (utf8proc_decompose(name, 0, to, (utf8proc_ssize_t)file->longest, UTF8PROC_NULLTERM) < 0)
        return sfe_fail(error, SFE_E_DATA, "%s: a label is not UTF-8", file->key);
    file->count++;
    sfe_buffer_keep(&file->bytes, size);
    return true;
}

static bool write_npy_header(const label_file *file, sfe_buffer *header, sfe_error *error) {
    char type[24], bytes[SFE_NPY_HEADER_BYTES];
    snprintf(type, sizeof type, "<U%zu", file->longest);
    sfe_npy_header(type, file->count, SFE_NPY_NO_COLUMNS, bytes);
    return sfe_buffer_append(header, bytes, sizeof bytes, error);
}

const label_format frame_labels_text = {.extensions = {".labels.csv"}, .append = append_line};
const label_format frame_labels_npy = {
    .extensions = {".labels.npy"}, .append = append_string, .header = write_npy_header};
const label_format frame_labels_kaldi = {
    .has_keys = true, .append = append_token, .header = write_key, .trailer = "\n"};
