#include "cli/output/format.h"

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

/* Fails if `text` holds a control character, or a space where spaces separate the columns. */
static bool check_text(const char *text, const char *format, bool allows_spaces, sfe_error *error) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (iscntrl(*c) || (*c == ' ' && !allows_spaces))
            return refuse(format, *c == ' ' ? "space in" : "control character in", text, error);
    return check_ends(text, format, error);
}

/* Audacity and TIMIT know no quoting, so a name is bare unless it would be read as a quoted one. */
static bool append_last_column(const char *name, const char *format, bool allows_spaces,
                               sfe_buffer *bytes, sfe_error *error) {
    if (!check_text(name, format, allows_spaces, error))
        return false;
    if (sfe_is_triphone(name))
        return refuse(format, "contexts of the triphone", name, error);
    const bool looks_quoted = *name == '"' && sfe_text_ends_with(name + 1, "\"");
    if (looks_quoted)
        return append_quoted(bytes, name, "\n", error);
    return sfe_buffer_print(bytes, error, "%s\n", name);
}

static bool append_tsv(summary *about SFE_UNUSED, const label *next, sfe_buffer *bytes,
                       sfe_error *error) {
    if (!sfe_buffer_print(bytes, error, "%.7f\t%.7f\t", next->time.start, next->time.end))
        return false;
    return append_last_column(next->name, "a line of text", true, bytes, error);
}

static bool append_phn(summary *about, const label *next, sfe_buffer *bytes, sfe_error *error) {
    if (!sfe_buffer_print(bytes, error, "%lld %lld ", llround(next->time.start * about->rate),
                          llround(next->time.end * about->rate)))
        return false;
    return append_last_column(next->name, "a .phn", false, bytes, error);
}

/* The key is written as it is. NIST's validator allows fewer characters than sclite does, but a key
 * without its slashes could be that of another recording. */
static bool append_ctm(summary *about, const label *next, sfe_buffer *bytes, sfe_error *error) {
    const double start = round(1e4 * next->time.start), end = round(1e4 * next->time.end);
    char confidence[16] = "";
    if (next->confidence >= 0)
        snprintf(confidence, sizeof confidence, " %.3f", next->confidence);
    if (*about->key == '#' || strncmp(about->key, ";;", 2) == 0)
        return refuse("CTM", "comment mark that starts", about->key, error);
    if (!check_text(about->key, "CTM", false, error) ||
        !check_text(next->name, "CTM", false, error))
        return false;
    return sfe_buffer_print(bytes, error, "%s 1 %.4f %.4f %s%s\n", about->key, start / 1e4,
                            (end - start) / 1e4, next->name, confidence);
}

/* NULL unless it is given. Adding 0 turns -0 into 0. */
static json_t *thousandths(bool is_given, float value) {
    return is_given ? json_real(round(1e3 * value) / 1e3 + 0.0) : NULL;
}

static bool append_json(summary *about, const label *next, sfe_buffer *bytes, sfe_error *error) {
    json_t *object =
        json_pack("{s:s, s:f, s:f, s:s, s:o*, s:o*, s:o*}", "key", about->key, "start",
                  next->time.start, "end", next->time.end, next->is_word ? "word" : "phone",
                  next->name, "confidence", thousandths(next->confidence >= 0, next->confidence),
                  "fit", thousandths(next->has_fit, next->fit), "transcript_fit",
                  thousandths(next->has_fit, next->transcript_fit));
    char *line = json_dumps(object, JSON_REAL_PRECISION(14));
    json_decref(object);
    if (!line)
        return sfe_fail(error, SFE_E_DATA, "%s: JSON cannot hold a name that is not UTF-8",
                        about->key);
    const bool ok = sfe_buffer_print(bytes, error, "%s\n", line);
    free(line);
    return ok;
}

static bool append_interval(size_t number, sfe_segment time, const char *name, sfe_buffer *bytes,
                            sfe_error *error) {
    if (!sfe_buffer_print(bytes, error,
                          "        intervals [%zu]:\n            xmin = %.14g\n"
                          "            xmax = %.14g\n            text = ",
                          number, time.start, time.end))
        return false;
    return append_quoted(bytes, name, "\n", error);
}

/* A tier has no gaps, so an empty interval fills each. */
static bool append_textgrid(summary *about, const label *next, sfe_buffer *bytes,
                            sfe_error *error) {
    const double rounding = 1e-7;
    sfe_segment time = next->time;
    const sfe_segment gap = {.start = about->end, .end = time.start};
    if (time.start < about->end - rounding || time.end <= fmax(time.start, about->end))
        return sfe_fail(error, SFE_E_DATA,
                        "a TextGrid cannot hold the empty or overlapping segment at %.3f s",
                        time.start);
    if (!check_ends(next->name, "a TextGrid", error))
        return false;
    if (time.start < about->end + rounding)
        time.start = about->end;
    else if (!append_interval(about->count++, gap, "", bytes, error))
        return false;
    return append_interval(about->count, time, next->name, bytes, error);
}

static bool append_tier_heading(const summary *about, const char *name, double end,
                                sfe_buffer *bytes, sfe_error *error) {
    return sfe_buffer_print(bytes, error,
                            "    item [%zu]:\n        class = \"IntervalTier\"\n"
                            "        name = \"%s\"\n        xmin = 0\n        xmax = %.14g\n"
                            "        intervals: size = %zu\n",
                            about->tier_count + 1, name, end, about->count);
}

static bool end_textgrid_tier(summary *about, const char *name, double end, sfe_buffer *body,
                              sfe_error *error) {
    const sfe_segment gap = {.start = about->end, .end = end};
    if (gap.end > gap.start && !append_interval(++about->count, gap, "", body, error))
        return false;
    if (!append_tier_heading(about, name, end, &about->tiers, error))
        return false;
    return sfe_buffer_append(&about->tiers, sfe_buffer_data(body), sfe_buffer_size(body), error);
}

static bool append_textgrid_header(const summary *about, sfe_buffer *bytes, sfe_error *error) {
    if (about->count == 0)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: too short for a phone, and a TextGrid cannot be empty", about->key);
    if (!sfe_buffer_print(bytes, error,
                          "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n"
                          "xmin = 0\nxmax = %.14g\ntiers? <exists>\nsize = %zu\nitem []:\n",
                          about->end, about->tier_count + 1))
        return false;
    if (!sfe_buffer_append(bytes, sfe_buffer_data(&about->tiers), sfe_buffer_size(&about->tiers),
                           error))
        return false;
    return append_tier_heading(about, "phones", about->end, bytes, error);
}

const file_format format_tsv = {.extensions = {".tsv", ".txt", ".lab"}, .append_label = append_tsv};
const file_format format_phn = {
    .extensions = {".phn"}, .counts_samples = true, .append_label = append_phn};
const file_format format_ctm = {
    .extensions = {".ctm"}, .has_keys = true, .append_label = append_ctm};
const file_format format_jsonl = {
    .extensions = {".jsonl", ".ndjson", ".json"}, .has_keys = true, .append_label = append_json};
const file_format format_textgrid = {.extensions = {".TextGrid"},
                                     .header_order = HEADER_LAST,
                                     .header = append_textgrid_header,
                                     .append_label = append_textgrid,
                                     .end_tier = end_textgrid_tier};

/* No reader takes onsets for labels, so a name needs no quotes, and may be a triphone. */
static bool append_onset(summary *about SFE_UNUSED, const label *next, sfe_buffer *bytes,
                         sfe_error *error) {
    for (const unsigned char *c = (const unsigned char *)next->name; *c; c++)
        if (iscntrl(*c))
            return sfe_fail(error, SFE_E_DATA,
                            "a line of text cannot hold the control character in '%.100s'",
                            next->name);
    return sfe_buffer_print(bytes, error, "%.7f\t%s\n", next->time.start, next->name);
}

const file_format format_onsets = {.append_label = append_onset};

static bool append_line(summary *about SFE_UNUSED, const label *next, sfe_buffer *bytes,
                        sfe_error *error) {
    if (!check_text(next->name, "a line of text", true, error))
        return false;
    return append_csv_cell(bytes, next->name, "\n", error);
}

static bool append_token(summary *about SFE_UNUSED, const label *next, sfe_buffer *bytes,
                         sfe_error *error) {
    if (!check_text(next->name, "a Kaldi table", false, error))
        return false;
    return sfe_buffer_print(bytes, error, " %s", next->name);
}

static bool append_key(const summary *about, sfe_buffer *bytes, sfe_error *error) {
    if (!check_text(about->key, "a Kaldi table", false, error))
        return false;
    return sfe_buffer_print(bytes, error, "%s", about->key);
}

/* NumPy's strings are UTF-32, and are padded with zeros to one length. */
static bool append_string(summary *about, const label *next, sfe_buffer *bytes, sfe_error *error) {
    const size_t size = about->longest * sizeof(uint32_t);
    int32_t *to = sfe_buffer_room(bytes, size, error);
    if (!to)
        return false;
    memset(to, 0, size);
    const uint8_t *name = (const uint8_t *)next->name;
    if (utf8proc_decompose(name, 0, to, (utf8proc_ssize_t)about->longest, UTF8PROC_NULLTERM) < 0)
        return sfe_fail(error, SFE_E_DATA, "%s: a label is not UTF-8", about->key);
    sfe_buffer_keep(bytes, size);
    return true;
}

static bool append_npy_header(const summary *about, sfe_buffer *bytes, sfe_error *error) {
    char type[24];
    snprintf(type, sizeof type, "<U%zu", about->longest);
    return sfe_npy_append_header(bytes, type, about->count, SFE_NPY_NO_COLUMNS, error);
}

const file_format format_names_csv = {.extensions = {".labels.csv"}, .append_label = append_line};
const file_format format_names_kaldi = {
    .has_keys = true, .header = append_key, .append_label = append_token, .trailer = "\n"};
const file_format format_names_npy = {.extensions = {".labels.npy"},
                                      .header_order = HEADER_LAST,
                                      .header = append_npy_header,
                                      .append_label = append_string};
