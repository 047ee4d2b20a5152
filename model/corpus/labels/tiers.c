/* The choice of the phones among the tiers of a TextGrid or a table. */
#include "model/corpus/labels/parsers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char word_tiers[] = "*@(word|wrd|ort|text|syll|sentence|utt|transcr)*";

/* How likely a tier of that name is to be the one wanted; 0 if it is not. */
static int likelihood(const char *name, const char *wanted) {
    if (wanted)
        return (strcmp(name, wanted) == 0) + (strcasecmp(name, wanted) == 0);
    if (sfe_is_like(name, "?(* - )phon@(e|es|eme|emes)"))
        return 3;
    return sfe_is_like(name, "*phon*") ? 2 : 1;
}

static const char *choose_tier(const sfe_label_file *file, sfe_error *error) {
    const sfe_label_row *rows = sfe_label_rows(file);
    const char *best = "";
    char names[400] = "", quoted[100];
    int highest = 0;
    bool is_tied = false;
    for (size_t i = 0; i < sfe_label_row_count(file); i++) {
        if (i > 0 && strcmp(rows[i].tier, rows[i - 1].tier) == 0)
            continue;
        const int score = likelihood(rows[i].tier, file->tier);
        if (score > highest) {
            best = rows[i].tier;
            highest = score;
            is_tied = false;
        }
        is_tied |= score == highest && strcmp(rows[i].tier, best) != 0;
        snprintf(quoted, sizeof quoted, "'%s'", rows[i].tier);
        if (!strstr(names, quoted))
            sfe_text_append(names, sizeof names, "%s%s", i ? ", " : "", quoted);
    }
    /* A "phonetic transcription" has phones, but "phonological words" has not. */
    const char *larger_units = highest > 1 ? "*@(word|syllable)?(s)" : word_tiers;
    if (highest > 0 && !is_tied && (file->tier || !sfe_is_like(best, larger_units)))
        return best;
    return sfe_fail_null(error, SFE_E_DATA,
                         "%s: no one interval tier is '%s'; choose with --tier among: %s",
                         file->path, file->tier ? file->tier : "phones", *names ? names : "none");
}

/* Whether the row is alone in its tier, and adjoins the chosen tier where that has a gap. */
static bool is_stray(const sfe_label_row *rows, size_t count, size_t at, const char *chosen) {
    const sfe_segment own = rows[at].time;
    bool adjoins = false;
    for (size_t i = (at + 1) % count; i != at; i = (i + 1) % count) {
        const sfe_segment other = rows[i].time;
        const double shared = fmin(own.end, other.end) - fmax(own.start, other.start);
        const bool is_chosen = strcmp(rows[i].tier, chosen) == 0;
        if ((is_chosen && shared > SFE_ROUNDING) || strcmp(rows[i].tier, rows[at].tier) == 0)
            return false;
        adjoins |= is_chosen && shared > -SFE_ROUNDING;
    }
    return adjoins;
}

bool sfe_has_only_words(const sfe_label_file *file) {
    const sfe_label_row *rows = sfe_label_rows(file);
    bool has_words = false;
    for (size_t i = 0; i < sfe_label_row_count(file); i++) {
        const bool starts_tier = i == 0 || rows[i].tier != rows[i - 1].tier;
        if (starts_tier && likelihood(rows[i].tier, NULL) > 1)
            return false;
        has_words |=
            strchr(rows[i].name, ' ') || (starts_tier && sfe_is_like(rows[i].tier, word_tiers));
    }
    return has_words;
}

bool sfe_keep_one_tier(sfe_label_file *file, bool checks_spelling, sfe_error *error) {
    const char *chosen = choose_tier(file, error);
    if (!chosen)
        return false;
    sfe_label_row *rows = sfe_label_rows(file);
    const size_t count = sfe_label_row_count(file);
    for (size_t i = 0; checks_spelling && i < count; i++)
        if (strcmp(rows[i].tier, chosen) != 0 && is_stray(rows, count, i, chosen))
            return sfe_fail(error, SFE_E_DATA,
                            "%s:%zu: no other row has the tier '%.40s'; is it '%.40s'?", file->path,
                            rows[i].line, rows[i].tier, chosen);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (strcmp(rows[i].tier, chosen) == 0)
            rows[kept++] = rows[i];
    file->rows.tail = kept * sizeof *rows;
    return true;
}
