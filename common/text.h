/* Small helpers for strings. All are safe on any thread. */
#pragma once

#include "common/sizes.h"

#include <stdarg.h>
#include <stdbool.h>

#define SFE_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* Replaces control characters, so that user text cannot forge a log line or drive a terminal. */
void sfe_text_sanitise(char *text);

/* vsnprintf, then sfe_text_sanitise. */
void sfe_text_print_line(char *line, size_t size, const char *format, va_list arguments)
    SFE_PRINTF(3, 0);

/* The same, into an array, in a function whose last parameters are `format` and `...`. */
#define SFE_PRINT_LINE(array, format)                                                              \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        sfe_text_print_line(array, sizeof(array), format, arguments);                              \
        va_end(arguments);                                                                         \
    } while (0)

/* Adds to the string in `text`, which has room for `size` bytes. What does not fit is cut off. */
void sfe_text_append(char *text, size_t size, const char *format, ...) SFE_PRINTF(3, 4);

/* A formatted string that the caller frees, or NULL when out of memory. */
char *sfe_text_format(const char *format, ...) SFE_PRINTF(1, 2);

/* Whether `text` ends in `ending`, in any letter case. */
bool sfe_text_ends_with(const char *text, const char *ending);

/* Cuts the white space off both ends, in place. */
char *sfe_text_trim(char *text);

/* Cuts off a matching pair of any of `quotes` around the text, in place. */
char *sfe_text_unquote(char *text, const char *quotes);

/* Copies the next item of a comma list, without leading spaces and cut to fit, and moves `*list`
 * on. False when there are no more. */
enum { SFE_ITEM_SIZE = 32 };
bool sfe_text_next_item(const char **list, char item[SFE_ITEM_SIZE]);

/* Turns each no-break space into a space, in place, and trims the text. */
char *sfe_text_plain_spaces(char *text);
