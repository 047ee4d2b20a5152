/* Praat's TextGrid, long or short. Both are the same run of numbers and quoted strings; the long
 * one has words between them. */
#include "model/corpus/labels.h"

#include "common/files.h"

#include <fnmatch.h>
#include <iconv.h>
#include <string.h>

enum { MAX_BYTES = 1 << 28 };

/* Praat saves as UTF-16, with a byte order mark, whenever a label is not ASCII. */
static bool read_text(sfe_lines *file, sfe_error *error) {
    sfe_buffer bytes = {0};
    bool ok = sfe_file_read(file->path, MAX_BYTES, &bytes, error);
    size_t size = sfe_buffer_size(&bytes), room = 2 * size;
    char *from = sfe_buffer_data(&bytes),
         *to = ok ? sfe_buffer_room(&file->text, room + 1, error) : NULL;
    if (to) {
        iconv_t converter = iconv_open("UTF-8", (uint8_t)from[0] >= 0xFE ? "UTF-16" : "UTF-8");
        file->rest = to;
        if (iconv(converter, &from, &size, &to, &room) == (size_t)-1)
            ok = sfe_fail(error, SFE_E_DATA, "%s: not UTF-8 or UTF-16 text", file->path);
        *to = '\0';
        iconv_close(converter);
    }
    sfe_buffer_free(&bytes);
    file->number = 1;
    return ok && to;
}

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
        if (sfe_field_number(word, &value)) {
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
            return *text || sfe_fail_line(file, error, "a quoted text is not closed");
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
    if (value < 0 || value > MAX_BYTES)
        return sfe_fail_line(file, error, "%g is not a count", value);
    *count = (size_t)value;
    return true;
}

static char *trimmed(char *text) {
    text += strspn(text, " \t\r\n");
    for (size_t length = strlen(text); length > 0 && strchr(" \t\r\n", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static bool read_tier(sfe_labels *labels, bool has_intervals, bool keep, sfe_error *error) {
    sfe_lines *file = &labels->file;
    size_t count;
    if (!next_count(file, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        double start, end = 0;
        char *name;
        if (!next_number(file, &start, error) ||
            (has_intervals && !next_number(file, &end, error)) || !next_text(file, &name, error))
            return false;
        name = trimmed(name);
        if (keep && !sfe_labels_add(labels, start, end, *name ? name : "sil", error))
            return false;
    }
    return true;
}

/* How likely an interval tier of that name is to hold the phones, from 1. */
static int likelihood(const char *name) {
    return fnmatch("?(* - )phon@(e|es|eme|emes)", name, FNM_CASEFOLD | FNM_EXTMATCH) == 0 ? 3
           : strcasestr(name, "phon")                                                     ? 2
                                                                                          : 1;
}

bool sfe_parse_textgrid(sfe_labels *labels, sfe_error *error) {
    sfe_lines *file = &labels->file;
    char *type, *name;
    size_t tiers, rivals = 0;
    int best = 0;
    file->path = labels->path;
    if (!read_text(file, error) || !next_text(file, &type, error) ||
        !next_text(file, &name, error) || !next_count(file, &tiers, error))
        return false;
    for (size_t i = 0; i < tiers; i++) {
        if (!next_text(file, &type, error) || !next_text(file, &name, error))
            return false;
        const int score = strcmp(type, "IntervalTier") == 0 ? likelihood(name) : 0;
        const bool displaces = score > best;
        rivals += score > 0 && score == best;
        if (displaces) {
            best = score;
            rivals = labels->count = 0;
            sfe_buffer_free(&labels->segment_storage);
            sfe_buffer_free(&labels->label_storage);
        }
        if (!read_tier(labels, score > 0, displaces, error))
            return false;
    }
    return rivals == 0 ||
           sfe_fail(error, SFE_E_DATA,
                    "%s: %zu tiers could be the phones; name just one of them phones", labels->path,
                    rivals + 1);
}
