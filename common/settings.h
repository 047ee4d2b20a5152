/* Named, typed members of a struct. One table gives their parsing, defaults, storing and help.
 * A table ends with a zeroed row. All of this is safe on any thread. */
#pragma once

#include "common/parse.h"

#include <stddef.h>

typedef enum {
    SFE_SETTING_INTEGER, /* a long or a size_t, from `min` to `max` */
    SFE_SETTING_REAL,    /* a double, from `min` to `max` */
    SFE_SETTING_CHOICE,  /* a long or a size_t: an index into `choices` */
    SFE_SETTING_CUSTOM,  /* whatever `parse` makes of it */
} sfe_setting_type;

typedef struct {
    const char *name;
    const char *value_name; /* what the help calls the value; NULL for a flag, whose value is 1 */
    const char *help;
    const char *default_value; /* NULL leaves the member zero */

    sfe_setting_type type;
    size_t offset;
    long min, max;
    const char *const *choices; /* NULL-terminated; a custom setting may list its words too */
    bool (*parse)(void *object, const char *text, sfe_error *error);
} sfe_setting;

/* The second half of a row, for member `m` of struct `s`. */
#define SFE_INTEGER(s, m, low, high)                                                               \
    .type = SFE_SETTING_INTEGER, .offset = offsetof(s, m), .min = (low), .max = (high)
#define SFE_REAL(s, m, high) .type = SFE_SETTING_REAL, .offset = offsetof(s, m), .max = (high)
#define SFE_CHOICE(s, m, names)                                                                    \
    .type = SFE_SETTING_CHOICE, .offset = offsetof(s, m), .choices = (names)
#define SFE_CUSTOM(function) .type = SFE_SETTING_CUSTOM, .parse = (function)

/* The value in "name=value" if it has that name, or else NULL. A bare name has an empty value.
 * Letter case is ignored, and so is the difference between - and _. */
const char *sfe_assignment_value(const char *assignment, const char *name);

/* The row that a name or a "name=value" is for, or NULL. `table` may be NULL. */
const sfe_setting *sfe_settings_find(const sfe_setting *table, const char *assignment);

/* Gives every member its default. `table` may be NULL. */
void sfe_settings_init(const sfe_setting *table, void *object);

/* Fails with SFE_E_OPTION. */
bool sfe_setting_parse(const sfe_setting *setting, void *object, const char *text,
                       sfe_error *error);

/* Writes the member as it would be typed, and returns `text`. Not for a custom setting. */
enum { SFE_SETTING_SIZE = 32 };
const char *sfe_setting_format(const sfe_setting *setting, const void *object,
                               char text[SFE_SETTING_SIZE]);
