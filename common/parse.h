/* Values that people type. `what` names the value in the error, which is SFE_E_OPTION. All are
 * safe on any thread. */
#pragma once

#include "common/error.h"

/* Whether all of `text` is a finite number, with a decimal point whatever the locale. */
bool sfe_parse_number(const char *text, double *value);

/* The same, with a decimal point or a decimal comma. */
bool sfe_parse_decimal(const char *text, double *value);

bool sfe_parse_integer(const char *what, const char *text, long min, long max, long *value,
                       sfe_error *error);

/* The index of `text`, in any letter case, among NULL-terminated `names`; or -1, and an error that
 * lists them. */
int sfe_parse_choice(const char *what, const char *text, const char *const *names,
                     sfe_error *error);
