/* Small helpers for text that people type. All are safe on any thread. */
#ifndef SFE_COMMON_TEXT_H
#define SFE_COMMON_TEXT_H

#include "common/error.h"

#include <stdarg.h>
#include <stddef.h>

#define SFE_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Replaces control characters, so that a user's text cannot forge a log line or drive a terminal.
 */
void sfe_text_sanitise(char *text);

/* vsnprintf, then sfe_text_sanitise. */
void sfe_text_print_line(char *line, size_t size, const char *format, va_list arguments)
    SFE_PRINTF(3, 0);

/* A formatted string that the caller frees, or NULL when out of memory. */
char *sfe_text_format(const char *format, ...) SFE_PRINTF(1, 2);

/* Whether `text` ends in `ending`, in any letter case. */
bool sfe_text_ends_with(const char *text, const char *ending);

/* Parses all of `text` as a whole number from `min` to `max`. `what` names it in the error. */
bool sfe_text_integer(const char *what, const char *text, long min, long max, long *value,
                      sfe_error *error);

/* The index of `text`, in any letter case, among NULL-terminated `names`; or -1, and an error that
 * lists them. */
int sfe_text_choice(const char *what, const char *text, const char *const *names, sfe_error *error);

/* Copies the next item of a comma list, without leading spaces and cut to fit, and moves `*list`
 * on. False when there are no more. */
enum { SFE_ITEM_SIZE = 32 };
bool sfe_text_next_item(const char **list, char item[SFE_ITEM_SIZE]);

#endif
