/* Praat's TextGrid, long or short. Both are the same run of numbers and quoted strings; the long
 * one has words between them. */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"

#include <stdio.h>
#include <string.h>

typedef enum { END, NUMBER, TEXT, MALFORMED } token_kind;

/* The reader is always one value ahead of the parser. */
typedef struct {
    sfe_label_file *file;
    token_kind kind;
    double number;
    char *text;
} reader;

static void step(sfe_lines *lines) {
    const char c = *lines->rest++;
    lines->number += c == '\n' || (c == '\r' && *lines->rest != '\n');
}

/* Cuts out the string that starts here, in which a quote is written twice. */
static char *take_string(sfe_lines *lines) {
    char *text = lines->rest++, *to = text;
    for (; *lines->rest; step(lines)) {
        if (*lines->rest == '"' && *++lines->rest != '"') {
            *to = '\0';
            return text;
        }
        *to++ = *lines->rest;
    }
    return NULL;
}

static token_kind scan(reader *r) {
    sfe_lines *lines = &r->file->lines;
    for (bool follows_equals = false; *lines->rest;) {
        const size_t length = strcspn(lines->rest, " \t\r\n=\"!");
        char word[40];
        snprintf(word, sizeof word, "%.*s", (int)sfe_min(length, sizeof word), lines->rest);
        lines->rest += length;
        if (sfe_parse_number(word, &r->number))
            return NUMBER;
        if (follows_equals && length > 0)
            return MALFORMED;
        if (*lines->rest == '"') {
            r->text = take_string(lines);
            return r->text ? TEXT : MALFORMED;
        }
        if (*lines->rest == '!') /* a comment */
            lines->rest += strcspn(lines->rest, "\r\n");
        follows_equals |= *lines->rest == '=';
        if (*lines->rest)
            step(lines);
    }
    return END;
}

static bool next_text(reader *r, char **text, sfe_error *error) {
    if (r->kind != TEXT)
        return sfe_fail_line(&r->file->lines, error, "expected a quoted text of a TextGrid");
    *text = r->text;
    r->kind = scan(r);
    return true;
}

static bool next_number(reader *r, double *number, sfe_error *error) {
    if (r->kind != NUMBER)
        return sfe_fail_line(&r->file->lines, error, "expected a number of a TextGrid");
    *number = r->number;
    r->kind = scan(r);
    return true;
}

/* A grid or a tier starts with two texts, the times that it spans, and how many parts it has. */
static bool read_heading(reader *r, char **type, char **name, double *count, sfe_error *error) {
    if (!next_text(r, type, error) || !next_text(r, name, error))
        return false;
    for (int i = 0; i < 3; i++)
        if (!next_number(r, count, error))
            return false;
    return true;
}

static bool read_item(reader *r, const char *tier, bool is_interval, sfe_error *error) {
    sfe_label_row row = {.tier = tier};
    if (!next_number(r, &row.time.start, error))
        return false;
    if (is_interval && !next_number(r, &row.time.end, error))
        return false;
    if (is_interval && r->kind == TEXT) {
        const char *name = sfe_text_trim(r->text);
        row.name = *name ? name : "sil";
        if (!sfe_label_row_add(r->file, row, error))
            return false;
    }
    return next_text(r, &(char *){NULL}, error);
}

static bool read_tier(reader *r, sfe_error *error) {
    char *type, *name;
    double stated;
    if (!read_heading(r, &type, &name, &stated, error))
        return false;
    const bool has_intervals = strcmp(type, "IntervalTier") == 0;
    size_t count = 0;
    for (; r->kind == NUMBER || r->kind == MALFORMED; count++)
        if (!read_item(r, name, has_intervals, error))
            return false;
    if ((double)count != stated)
        return sfe_fail_line(&r->file->lines, error,
                             "the tier '%.60s' says that it has %g parts, and holds %zu", name,
                             stated, count);
    const sfe_label_row nothing = {.tier = name, .fault = "the tier has no segments in it"};
    return !has_intervals || count > 0 || sfe_label_row_add(r->file, nothing, error);
}

bool sfe_parse_textgrid(sfe_label_file *file, sfe_error *error) {
    reader r = {.file = file};
    file->lines.number = 1;
    r.kind = scan(&r);
    char *type, *name;
    double stated;
    size_t count = 0;
    if (!read_heading(&r, &type, &name, &stated, error))
        return false;
    for (; r.kind != END; count++)
        if (!read_tier(&r, error))
            return false;
    if ((double)count != stated)
        return sfe_fail_line(&file->lines, error,
                             "the TextGrid says that it has %g tiers, and holds %zu", stated,
                             count);
    file->has_only_words = !file->tier && sfe_has_only_words(file);
    return sfe_keep_one_tier(file, false, error);
}
