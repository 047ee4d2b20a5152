#include "common/settings.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>

static int folded(char c) {
    return c == '_' ? '-' : tolower((unsigned char)c);
}

const char *sfe_assignment_value(const char *assignment, const char *name) {
    for (; *name; name++, assignment++)
        if (folded(*name) != folded(*assignment))
            return NULL;
    if (*assignment == '=')
        return assignment + 1;
    return *assignment ? NULL : assignment;
}

const sfe_setting *sfe_settings_find(const sfe_setting *table, const char *assignment) {
    for (const sfe_setting *row = table; row && row->name; row++)
        if (sfe_assignment_value(assignment, row->name))
            return row;
    return NULL;
}

void sfe_settings_init(const sfe_setting *table, void *object) {
    for (const sfe_setting *row = table; row && row->name; row++) {
        sfe_error error = {0};
        if (row->default_value)
            sfe_setting_parse(row, object, row->default_value, &error);
        assert(error.code == SFE_OK);
    }
}

static bool parse_real(const sfe_setting *setting, const char *text, double *value,
                       sfe_error *error) {
    if (!sfe_parse_number(text, value) || *value < (double)setting->min ||
        *value > (double)setting->max)
        return sfe_fail(error, SFE_E_OPTION, "%s must be a number from %ld to %ld, not '%s'",
                        setting->name, setting->min, setting->max, text);
    return true;
}

static bool parse_choice(const sfe_setting *setting, const char *text, long *value,
                         sfe_error *error) {
    const int index = sfe_parse_choice(setting->name, text, setting->choices, error);
    if (index < 0)
        return false;
    *value = index;
    return true;
}

bool sfe_setting_parse(const sfe_setting *setting, void *object, const char *text,
                       sfe_error *error) {
    void *member = (char *)object + setting->offset;
    switch (setting->type) {
    case SFE_SETTING_INTEGER:
        return sfe_parse_integer(setting->name, text, setting->min, setting->max, member, error);
    case SFE_SETTING_REAL:
        return parse_real(setting, text, member, error);
    case SFE_SETTING_CHOICE:
        return parse_choice(setting, text, member, error);
    default:
        return setting->parse(object, text, error);
    }
}

const char *sfe_setting_format(const sfe_setting *setting, const void *object,
                               char text[SFE_SETTING_SIZE]) {
    const void *member = (const char *)object + setting->offset;
    assert(setting->type != SFE_SETTING_CUSTOM);
    if (setting->type == SFE_SETTING_REAL)
        snprintf(text, SFE_SETTING_SIZE, "%.15g", *(const double *)member);
    else if (setting->type == SFE_SETTING_CHOICE)
        snprintf(text, SFE_SETTING_SIZE, "%s", setting->choices[*(const long *)member]);
    else
        snprintf(text, SFE_SETTING_SIZE, "%ld", *(const long *)member);
    return text;
}
