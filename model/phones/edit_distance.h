/* The errors in a recognised string of phones. Safe on any thread. */
#pragma once

#include <stddef.h>

enum { SFE_MAX_TRUE_PHONES = 2000 };

/* The fewest insertions, deletions and substitutions that turn the names heard into the true ones.
 * `count` is at most SFE_MAX_TRUE_PHONES. */
size_t sfe_edit_distance(const char *const *truths, size_t count, const char *const *heard,
                         size_t heard_count);
