#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void sfe_error_set(sfe_error *error, sfe_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sfe_text_print_line(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    error->code = code;
}

void sfe_error_set_system(sfe_error *error, const char *path, const char *action) {
    char cause[128];
    sfe_error_set(error, SFE_E_SYSTEM, "%s: cannot %s: %s", path, action,
                  strerror_r(errno, cause, sizeof cause));
}

void sfe_error_locate(sfe_error *error, const char *format, ...) {
    const sfe_error cause = *error;
    char place[sizeof error->text / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    sfe_error_set(error, cause.code, "%s: %s", place, cause.text);
}
