/* Praat's TextGrid, long or short. Both are the same run of numbers and quoted strings; the long
 * one has words between them. */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { MAX_COUNT = 1 << 28 };

static void step(sfe_lines *file) {
    const char c = *file->rest++;
    file->number += c == '\n' || (c == '\r' && *file->rest != '\n');
}

/* Cuts out the string that starts here, in which a quote is written twice. */
static char *take_string(sfe_lines *file) {
    char *text = file->rest++, *to = text;
    for (; *file->rest; step(file)) {
        if (*file->rest == '"' && *++file->rest != '"') {
            *to = '\0';
            return text;
        }
        *to++ = *file->rest;
    }
    return NULL;
}

/* The next value, which must be a string if `text` is given, and otherwise a number. */
static bool next_value(sfe_lines *file, char **text, double *number, sfe_error *error) {
    for (bool is_due = false; *file->rest;) {
        const size_t length = strcspn(file->rest, " \t\r\n=\"");
        char word[40];
        double value;
        snprintf(word, sizeof word, "%.*s", (int)(length < sizeof word ? length : sizeof word),
                 file->rest);
        file->rest += length;
        if (sfe_parse_number(word, &value)) {
            if (text)
                break;
            *number = value;
            return true;
        }
        if (is_due && length > 0)
            break;
        if (*file->rest == '"') {
            if (!text)
                break;
            *text = take_string(file);
            if (!*text)
                return sfe_fail_line(file, error, "a quoted text is not closed");
            return true;
        }
        is_due |= *file->rest == '=';
        if (*file->rest)
            step(file);
    }
    return sfe_fail_line(file, error, "expected %s of a TextGrid",
                         text ? "a quoted text" : "a number");
}

static bool next_text(sfe_lines *file, char **text, sfe_error *error) {
    return next_value(file, text, NULL, error);
}

static bool next_number(sfe_lines *file, double *number, sfe_error *error) {
    return next_value(file, NULL, number, error);
}

/* The times that a grid or a tier spans, then how many parts it has. */
static bool next_count(sfe_lines *file, size_t *count, sfe_error *error) {
    double value = 0;
    for (int i = 0; i < 3; i++)
        if (!next_number(file, &value, error))
            return false;
    if (value < 0 || value > MAX_COUNT)
        return sfe_fail_line(file, error, "%g is not a count", value);
    *count = (size_t)value;
    return true;
}

static bool read_tier(sfe_labels *labels, bool has_intervals, bool keep, sfe_error *error) {
    sfe_lines *file = &labels->file;
    size_t count;
    if (!next_count(file, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        double start, end = 0;
        char *name;
        if (!next_number(file, &start, error))
            return false;
        if (has_intervals && !next_number(file, &end, error))
            return false;
        if (!next_text(file, &name, error))
            return false;
        name = sfe_text_trim(name);
        if (keep && !sfe_labels_add(labels, start, end, *name ? name : "sil", error))
            return false;
    }
    return true;
}

/* How likely an interval tier of that name is to hold the phones, from 1. */
static int likelihood(const char *name) {
    if (fnmatch("?(* - )phon@(e|es|eme|emes)", name, FNM_CASEFOLD | FNM_EXTMATCH) == 0)
        return 3;
    return strcasestr(name, "phon") ? 2 : 1;
}

bool sfe_parse_textgrid(sfe_labels *labels, sfe_error *error) {
    sfe_lines *file = &labels->file;
    char *type, *name;
    size_t tiers, ties = 0;
    int best = 0;
    file->number = 1;
    if (!next_text(file, &type, error))
        return false;
    if (!next_text(file, &name, error))
        return false;
    if (!next_count(file, &tiers, error))
        return false;
    for (size_t i = 0; i < tiers; i++) {
        if (!next_text(file, &type, error))
            return false;
        if (!next_text(file, &name, error))
            return false;
        const int score = strcmp(type, "IntervalTier") == 0 ? likelihood(name) : 0;
        const bool displaces = score > best;
        ties += score > 0 && score == best;
        if (displaces) {
            best = score;
            ties = labels->count = 0;
            sfe_buffer_free(&labels->segment_storage);
            sfe_buffer_free(&labels->label_storage);
        }
        if (!read_tier(labels, score > 0, displaces, error))
            return false;
    }
    if (ties != 0)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: %zu tiers could be the phones; name just one of them phones",
                        labels->path, ties + 1);
    return true;
}
