/* The choice of the phones among the tiers of a TextGrid or a table. */
#include "model/corpus/labels/parsers.h"

#include <stdio.h>
#include <string.h>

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
        is_tied |= score > 0 && score == highest && strcmp(rows[i].tier, best) != 0;
        snprintf(quoted, sizeof quoted, "'%s'", rows[i].tier);
        if (!strstr(names, quoted))
            sfe_text_append(names, sizeof names, "%s%s", i ? ", " : "", quoted);
    }
    if (is_tied)
        sfe_error_set(error, SFE_E_DATA,
                      "%s: several tiers could be the phones; choose with --tier among %s",
                      file->path, names);
    else if (highest == 0)
        sfe_error_set(error, SFE_E_DATA, "%s: it has no interval tier '%s', only: %s", file->path,
                      file->tier ? file->tier : "phones", *names ? names : "none");
    return is_tied || highest == 0 ? NULL : best;
}

bool sfe_keep_one_tier(sfe_label_file *file, sfe_error *error) {
    const char *chosen = choose_tier(file, error);
    if (!chosen)
        return false;
    sfe_label_row *rows = sfe_label_rows(file);
    size_t kept = 0;
    for (size_t i = 0; i < sfe_label_row_count(file); i++)
        if (strcmp(rows[i].tier, chosen) == 0)
            rows[kept++] = rows[i];
    file->rows.tail = kept * sizeof *rows;
    if (file->tier || !sfe_is_like(chosen, "*@(word|wrd|ort|text|syll|sentence|utt|transcr)*"))
        return true;
    sfe_error warning;
    sfe_error_set(&warning, SFE_W_SUSPECT,
                  "%s: the tier '%s' is taken for the phones; if that is meant, say so with --tier",
                  file->path, chosen);
    sfe_monitor_warn(file->monitor, &warning);
    return true;
}
