#include "model/corpus/labels/label_file.h"

#include "model/corpus/labels/parsers.h"

#include <ctype.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const double longest_seconds = 1e7;
static const double rounding_seconds = 1e-7;

void sfe_label_file_free(sfe_label_file *file) {
    sfe_lines_close(&file->lines);
    sfe_buffer_free(&file->rows);
    sfe_buffer_free(&file->entries);
    json_decref(file->strings);
}

bool sfe_label_file_counts_samples(const char *path) {
    return sfe_text_ends_with(path, ".phn") || sfe_text_ends_with(path, ".wrd");
}

static bool starts_with(const char *text, const char *start) {
    return text && strncmp(text + strspn(text, " \t\r\n"), start, strlen(start)) == 0;
}

static bool check_format_is_read(const sfe_label_file *file, const char *text, sfe_error *error) {
    static const char as_text[] = "in Praat, save it as a text file",
                      as_textgrid[] = "export it as a TextGrid";
    static const struct {
        const char *start, *extension, *name, *remedy;
    } formats[] = {
        {"ooBinaryFile", NULL, "a binary TextGrid", as_text},
        {"\"Praat chronological", NULL, "a chronological TextGrid", as_text},
        {"<?xml", ".eaf", "XML, as ELAN writes", as_textgrid},
        {"LHD:", ".par", "a BAS Partitur file", as_textgrid},
        {"PK\3\4", ".xlsx", "a spreadsheet", "save it as CSV"},
        {"WEBVTT", ".srt", "subtitles", "they have no phones"},
        {"SPEAKER 1 ", ".rttm", "RTTM", "it has speakers' turns, not phones"},
        {NULL, ".stm", "an STM transcript", "align it to get a CTM of phones"},
    };
    for (size_t i = 0; i < SFE_COUNT(formats); i++)
        if ((formats[i].start && starts_with(text, formats[i].start)) ||
            (formats[i].extension && sfe_text_ends_with(file->path, formats[i].extension)))
            return sfe_fail(error, SFE_E_DATA, "%s: it is %s, which is not read; %s", file->path,
                            formats[i].name, formats[i].remedy);
    return true;
}

static bool parse(sfe_label_file *file, sfe_error *error) {
    const char *text = file->lines.rest;
    if (starts_with(text, "File type") || starts_with(text, "\"ooTextFile") ||
        sfe_text_ends_with(file->path, ".textgrid"))
        return sfe_parse_textgrid(file, error);
    if (starts_with(text, "#!MLF!#") || sfe_text_ends_with(file->path, ".mlf"))
        return sfe_parse_mlf(file, error);
    if (starts_with(text, "{"))
        return sfe_parse_json_lines(file, error);
    if (sfe_text_ends_with(file->path, ".ctm"))
        return sfe_parse_ctm(file, error);
    return sfe_is_xlabel(text) ? sfe_parse_xlabel(file, error) : sfe_parse_columns(file, error);
}

/* From their ends, so that paths which end alike are neighbours. */
static int compare_keys(const char *a, const char *b) {
    size_t i = strlen(a), j = strlen(b);
    while (i > 0 && j > 0 && a[i - 1] == b[j - 1])
        i--, j--;
    return (i ? (unsigned char)a[i - 1] : 0) - (j ? (unsigned char)b[j - 1] : 0);
}

static int compare_rows(const void *first, const void *second) {
    const sfe_label_row *a = first, *b = second;
    const int order = compare_keys(a->key, b->key);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* `before` may be NULL. */
static const char *fault_in_times(sfe_segment time, const sfe_label_row *before) {
    if (time.start < 0 || time.end < time.start || time.end > longest_seconds)
        return "the segment ends before it starts, or its times are out of range";
    if (before &&
        (time.start < before->time.start - rounding_seconds ||
         (time.start < before->time.end - rounding_seconds && time.end <= before->time.end)))
        return "the segment does not come after the one before";
    return NULL;
}

static bool make_entries(sfe_label_file *file, sfe_error *error) {
    sfe_label_row *rows = sfe_label_rows(file);
    const size_t count = sfe_label_row_count(file);
    if (file->has_keys)
        qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t i = 0; i < count;) {
        sfe_label_entry entry = {.key = rows[i].key, .rows = &rows[i]};
        for (; i < count && strcmp(rows[i].key, entry.key) == 0; i++, entry.count++) {
            if (!rows[i].fault)
                rows[i].fault = fault_in_times(rows[i].time, entry.count ? &rows[i - 1] : NULL);
            if (rows[i].fault && !entry.faulty)
                entry.faulty = &rows[i];
        }
        if (!sfe_buffer_append(&file->entries, &entry, sizeof entry, error))
            return false;
    }
    return true;
}

bool sfe_label_file_read(sfe_label_file *file, sfe_error *error) {
    const bool is_text = sfe_lines_open(&file->lines, file->path, SFE_MAX_TEXT_BYTES, error);
    if (file->lines.rest && !check_format_is_read(file, file->lines.rest, error))
        return false;
    if (!is_text || !parse(file, error))
        return false;
    if (sfe_label_row_count(file) == 0)
        return sfe_fail(error, SFE_E_DATA, "%s: no segments in it%s", file->path,
                        file->is_transcript ? "; with no times, it may be a transcript" : "");
    return make_entries(file, error);
}

static size_t entry_count(const sfe_label_file *file) {
    return sfe_buffer_size(&file->entries) / sizeof(sfe_label_entry);
}

const sfe_label_entry *sfe_label_file_only(const sfe_label_file *file) {
    return entry_count(file) == 1 ? sfe_buffer_data(&file->entries) : NULL;
}

/* The first entry that does not come before the key. */
static const sfe_label_entry *lower_bound(const sfe_label_file *file, const char *key) {
    const sfe_label_entry *entries = sfe_buffer_data(&file->entries);
    size_t low = 0;
    for (size_t high = entry_count(file); low < high;) {
        const size_t middle = (low + high) / 2;
        if (compare_keys(entries[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return entries + low;
}

static bool ends_in(const sfe_label_file *file, const sfe_label_entry *entry, const char *end) {
    if (entry >= (const sfe_label_entry *)sfe_buffer_data(&file->entries) + entry_count(file))
        return false;
    return strlen(entry->key) >= strlen(end) &&
           strcmp(strchr(entry->key, '\0') - strlen(end), end) == 0;
}

static const sfe_label_entry *find_exactly(const sfe_label_file *file, const char *key) {
    const sfe_label_entry *at = lower_bound(file, key);
    return ends_in(file, at, key) && strlen(at->key) == strlen(key) ? at : NULL;
}

const sfe_label_entry *sfe_label_file_find(const sfe_label_file *file, const char *key) {
    char end[PATH_MAX];
    snprintf(end, sizeof end, "/%s", key);
    const sfe_label_entry *found = find_exactly(file, key), *longer = lower_bound(file, end);
    if (!found && ends_in(file, longer, end)) /* two that fit alike are as good as none */
        return ends_in(file, longer + 1, end) ? NULL : longer;
    for (const char *slash = strchr(key, '/'); !found && slash; slash = strchr(slash + 1, '/'))
        found = find_exactly(file, slash + 1);
    return found;
}

/* How many rows are centred before that time. */
static size_t rows_before(const sfe_label_entry *entry, double seconds) {
    size_t low = 0;
    for (size_t high = entry->count; low < high;) {
        const size_t middle = (low + high) / 2;
        const sfe_segment time = entry->rows[middle].time;
        if ((time.start + time.end) / 2 < seconds)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Appends the name as it is given, and again as it is used. One that is not UTF-8 is left so. */
static bool append_name(sfe_buffer *names, const char *name, bool lowers, sfe_error *error) {
    char *composed = (char *)utf8proc_NFC((const uint8_t *)name);
    const char *text = composed ? composed : name;
    const size_t size = strlen(text) + 1;
    char *room = sfe_buffer_room(names, 2 * size, error);
    for (size_t i = 0; room && i < size; i++) {
        room[i] = text[i];
        room[size + i] = (char)(lowers ? tolower((unsigned char)text[i]) : text[i]);
    }
    sfe_buffer_keep(names, room ? 2 * size : 0);
    free(composed);
    return room != NULL;
}

static bool copy_names(const sfe_label_row *rows, bool lowers, sfe_labels *labels,
                       sfe_error *error) {
    sfe_buffer names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < labels->count; i++)
        ok = append_name(&names, rows[i].name, lowers, error);
    const char *given = labels->names = (char *)names.bytes;
    for (size_t i = 0; ok && i < labels->count; i++) {
        const size_t size = strlen(given) + 1;
        labels->labels[i] = (sfe_label){.given = given, .name = given + size, .line = rows[i].line};
        given += 2 * size;
    }
    return ok;
}

bool sfe_label_file_copy(const sfe_label_file *file, const sfe_label_entry *entry, sfe_segment part,
                         sfe_labels *labels, sfe_error *error) {
    if (entry->faulty)
        return sfe_fail(error, SFE_E_DATA, "%s:%zu: %s", file->path, entry->faulty->line,
                        entry->faulty->fault);
    const size_t first = rows_before(entry, part.start);
    const sfe_label_row *rows = entry->rows + first;
    labels->count = sfe_max(rows_before(entry, part.end), first) - first;
    labels->path = strdup(file->path);
    labels->segments = calloc(labels->count + 1, sizeof *labels->segments);
    labels->labels = calloc(labels->count + 1, sizeof *labels->labels);
    if (!labels->path || !labels->segments || !labels->labels)
        return sfe_fail_memory(error);
    for (size_t i = 0; i < labels->count; i++)
        labels->segments[i] = (sfe_segment){.start = fmax(rows[i].time.start - part.start, 0),
                                            .end = fmin(rows[i].time.end, part.end) - part.start};
    /* TIMIT comes in either case. */
    return copy_names(rows, sfe_label_file_counts_samples(file->path), labels, error);
}
