/* The models inside the programs. A released one never changes; a better one gets a new name. */
#pragma once

#include <stddef.h>

#define SFE_DEFAULT_MODEL "english-2"

/* The default first; NULL-terminated. */
extern const char *const sfe_bundled_names[];

/* The bytes of the model of that name, or of the default one if `name` is NULL; or NULL. */
const void *sfe_bundled_model(const char *name, size_t *size);
