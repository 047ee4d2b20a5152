#include "common/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void sfe_text_sanitise(char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7f)
            *text = '?';
}

void sfe_text_print_line(char *line, size_t size, const char *format, va_list arguments) {
    vsnprintf(line, size, format, arguments);
    sfe_text_sanitise(line);
}

char *sfe_text_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

bool sfe_text_ends_with(const char *text, const char *ending) {
    size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0;
}

bool sfe_text_integer(const char *what, const char *text, long min, long max, long *value,
                      sfe_error *error) {
    char *end;
    errno = 0;
    long parsed = strtol(text, &end, 10);
    if (end == text || *end || errno || parsed < min || parsed > max)
        return sfe_fail(error, SFE_E_OPTION, "%s must be a whole number from %ld to %ld, not '%s'",
                        what, min, max, text);
    *value = parsed;
    return true;
}

int sfe_text_choice(const char *what, const char *text, const char *const *names,
                    sfe_error *error) {
    char known[256] = "";
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(text, names[i]) == 0)
            return i;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", names[i]);
    }
    sfe_error_set(error, SFE_E_OPTION, "unknown %s '%.100s' (known: %s)", what, text, known);
    return -1;
}

bool sfe_text_next_item(const char **list, char item[SFE_ITEM_SIZE]) {
    if (!*list)
        return false;
    const char *start = *list + strspn(*list, " "), *end = strchrnul(start, ',');
    snprintf(item, SFE_ITEM_SIZE, "%.*s", (int)(end - start), start);
    *list = *end ? end + 1 : NULL;
    return true;
}
