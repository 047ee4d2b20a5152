/* Praat's TextGrid, long or short. Both are the same run of numbers and quoted strings; the long
 * one has words between them. */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

typedef enum { END, NUMBER, TEXT, MALFORMED } token_kind;

/* With one value read ahead. */
typedef struct {
    sfe_label_file *file;
    token_kind kind;
    double number;
    char *text;
    sfe_buffer tiers;
} reader;

/* Of intervals. */
typedef struct {
    const char *name;
    size_t first, count; /* rows */
} tier;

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
    for (bool is_due = false; *lines->rest;) {
        const size_t length = strcspn(lines->rest, " \t\r\n=\"!");
        char word[40];
        snprintf(word, sizeof word, "%.*s", (int)sfe_min(length, sizeof word), lines->rest);
        lines->rest += length;
        if (sfe_parse_number(word, &r->number))
            return NUMBER;
        if (is_due && length > 0)
            return MALFORMED;
        if (*lines->rest == '"') {
            r->text = take_string(lines);
            return r->text ? TEXT : MALFORMED;
        }
        if (*lines->rest == '!') /* a comment */
            lines->rest += strcspn(lines->rest, "\r\n");
        is_due |= *lines->rest == '=';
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

static bool read_item(reader *r, bool is_interval, sfe_error *error) {
    sfe_label_row row = {0};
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
    tier t = {.name = name, .first = sfe_label_row_count(r->file)};
    for (; r->kind == NUMBER || r->kind == MALFORMED; t.count++)
        if (!read_item(r, has_intervals, error))
            return false;
    if ((double)t.count != stated)
        return sfe_fail_line(&r->file->lines, error,
                             "the tier '%.60s' says that it has %g parts, and holds %zu", name,
                             stated, t.count);
    return !has_intervals || sfe_buffer_append(&r->tiers, &t, sizeof t, error);
}

static bool read_tiers(reader *r, sfe_error *error) {
    char *type, *name;
    double stated;
    size_t count = 0;
    if (!read_heading(r, &type, &name, &stated, error))
        return false;
    for (; r->kind != END; count++)
        if (!read_tier(r, error))
            return false;
    if ((double)count != stated)
        return sfe_fail_line(&r->file->lines, error,
                             "the TextGrid says that it has %g tiers, and holds %zu", stated,
                             count);
    return true;
}

static bool is_like(const char *name, const char *pattern) {
    return fnmatch(pattern, name, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

/* How likely a tier of that name is to be the one wanted; 0 if it is not. */
static int likelihood(const char *name, const char *wanted) {
    if (wanted)
        return (strcmp(name, wanted) == 0) + (strcasecmp(name, wanted) == 0);
    if (is_like(name, "?(* - )phon@(e|es|eme|emes)"))
        return 3;
    return is_like(name, "*phon*") ? 2 : 1;
}

static const tier *choose_tier(const reader *r, sfe_error *error) {
    const tier *tiers = sfe_buffer_data(&r->tiers), *best = NULL;
    const char *wanted = r->file->tier;
    char names[400] = "";
    size_t ties = 0;
    for (size_t i = 0; i < sfe_buffer_size(&r->tiers) / sizeof *tiers; i++) {
        const int score = likelihood(tiers[i].name, wanted),
                  highest = best ? likelihood(best->name, wanted) : 0;
        ties = score > highest ? 1 : ties + (score > 0 && score == highest);
        best = score > highest ? &tiers[i] : best;
        sfe_text_append(names, sizeof names, "%s'%s'", i ? ", " : "", tiers[i].name);
    }
    if (ties > 1)
        sfe_error_set(error, SFE_E_DATA,
                      "%s: %zu tiers could be the phones; choose with --tier among %s",
                      r->file->path, ties, names);
    else if (!best)
        sfe_error_set(error, SFE_E_DATA, "%s: it has no interval tier '%s', only: %s",
                      r->file->path, wanted ? wanted : "phones", *names ? names : "none");
    return ties == 1 ? best : NULL;
}

static bool keep_one_tier(reader *r, sfe_error *error) {
    sfe_label_file *file = r->file;
    const tier *chosen = choose_tier(r, error);
    if (!chosen)
        return false;
    file->rows.tail = (chosen->first + chosen->count) * sizeof(sfe_label_row);
    sfe_buffer_drop(&file->rows, chosen->first * sizeof(sfe_label_row));
    if (file->tier || !is_like(chosen->name, "*@(word|wrd|ort|text|syll|sentence|utt|transcr)*"))
        return true;
    sfe_error warning;
    sfe_error_set(&warning, SFE_W_SUSPECT,
                  "%s: the tier '%s' is taken for the phones; if that is meant, say so with --tier",
                  file->path, chosen->name);
    sfe_monitor_warn(file->monitor, &warning);
    return true;
}

bool sfe_parse_textgrid(sfe_label_file *file, sfe_error *error) {
    reader r = {.file = file};
    file->lines.number = 1;
    r.kind = scan(&r);
    const bool ok = read_tiers(&r, error) && keep_one_tier(&r, error);
    sfe_buffer_free(&r.tiers);
    return ok;
}
