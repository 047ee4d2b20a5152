/* A program that uses the library may have a locale with a decimal comma. Code that parses or
 * formats a real number does so between these two calls, which affect only their own thread. */
#pragma once

#include <locale.h>

/* Returns the locale to restore. It cannot fail, since the C locale is a constant of libc. */
static inline locale_t sfe_use_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static inline void sfe_restore_locale(locale_t previous) {
    freelocale(uselocale(previous));
}
