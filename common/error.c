#include "common/error.h"

#include <errno.h>
#include <string.h>

void sfe_error_set(sfe_error *error, sfe_code code, const char *format, ...) {
    SFE_PRINT_LINE(error->text, format);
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
    SFE_PRINT_LINE(place, format);
    sfe_error_set(error, cause.code, "%s: %s", place, cause.text);
}
