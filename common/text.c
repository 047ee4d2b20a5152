#include "common/text.h"

#include "common/c_locale.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

void sfe_text_sanitise(char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7f)
            *text = '?';
}

void sfe_text_print_line(char *line, size_t size, const char *format, va_list arguments) {
    const locale_t previous = sfe_use_c_locale();
    vsnprintf(line, size, format, arguments);
    sfe_restore_locale(previous);
    sfe_text_sanitise(line);
}

void sfe_text_append(char *text, size_t size, const char *format, ...) {
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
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

char *sfe_text_trim(char *text) {
    static const char spaces[] = " \t\r\n\f\v";
    text += strspn(text, spaces);
    size_t length = strlen(text);
    while (length > 0 && strchr(spaces, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

char *sfe_text_unquote(char *text, const char *quotes) {
    const size_t length = strlen(text);
    if (length < 2 || !strchr(quotes, text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

bool sfe_text_next_item(const char **list, char item[SFE_ITEM_SIZE]) {
    if (!*list)
        return false;
    const char *start = *list + strspn(*list, " "), *end = strchrnul(start, ',');
    snprintf(item, SFE_ITEM_SIZE, "%.*s", (int)(end - start), start);
    *list = *end ? end + 1 : NULL;
    return true;
}

char *sfe_text_plain_spaces(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        const bool is_no_break_space = strncmp(from, "\u00a0", 2) == 0;
        from += is_no_break_space;
        *to++ = (char)(is_no_break_space ? ' ' : *from);
    }
    *to = '\0';
    return sfe_text_trim(text);
}
