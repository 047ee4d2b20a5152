#include "cli/suggestion.h"

#include "common/sizes.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST = 40 };

/* The edit distance counts letters that are added, dropped, changed or swapped with the next. */
static size_t distance_between(const char *a, size_t rows, const char *b, size_t columns) {
    size_t d[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            d[i][j] = i + j;
            if (i == 0 || j == 0)
                continue;
            const size_t changed = d[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]);
            d[i][j] = sfe_min(changed, sfe_min(d[i - 1][j], d[i][j - 1]) + 1);
            const bool is_swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (is_swapped)
                d[i][j] = sfe_min(d[i][j], d[i - 2][j - 2] + 1);
        }
    }
    return d[rows][columns];
}

void suggestion_consider(suggestion *s, const char *candidate) {
    const size_t typed = sfe_min(strcspn(s->typed, "="), LONGEST),
                 length = sfe_min(strlen(candidate), LONGEST);
    const size_t allowed = 1 + length / 5;
    const size_t whole = distance_between(s->typed, typed, candidate, length);
    const bool is_prefix = typed > 2 && strncmp(s->typed, candidate, sfe_min(typed, length)) == 0;
    const size_t distance = is_prefix ? sfe_min(whole, allowed) : whole;
    if (distance > allowed || (s->best && distance >= s->distance))
        return;
    s->best = candidate;
    s->distance = distance;
}
