#include "common/parse.h"

#include "common/c_locale.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool sfe_parse_number(const char *text, double *value) {
    char *end;
    const locale_t previous = sfe_use_c_locale();
    *value = strtod(text, &end);
    sfe_restore_locale(previous);
    return end != text && !*end && isfinite(*value);
}

bool sfe_parse_decimal(const char *text, double *value) {
    char copy[64];
    if (!strchr(text, ','))
        return sfe_parse_number(text, value);
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return false;
    *strchrnul(copy, ',') = '.';
    return sfe_parse_number(copy, value);
}

bool sfe_parse_integer(const char *what, const char *text, long min, long max, long *value,
                       sfe_error *error) {
    char *end;
    errno = 0;
    const long parsed = strtol(text, &end, 10);
    if (end == text || *end || errno || parsed < min || parsed > max)
        return sfe_fail(error, SFE_E_OPTION, "%s must be a whole number from %ld to %ld, not '%s'",
                        what, min, max, text);
    *value = parsed;
    return true;
}

int sfe_parse_choice(const char *what, const char *text, const char *const *names,
                     sfe_error *error) {
    char known[256] = "";
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(text, names[i]) == 0)
            return i;
        sfe_text_append(known, sizeof known, "%s%s", i ? ", " : "", names[i]);
    }
    sfe_error_set(error, SFE_E_OPTION, "unknown %s '%.100s' (known: %s)", what, text, known);
    return -1;
}
