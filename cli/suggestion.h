/* What a mistyped word was probably meant to be. */
#pragma once

#include <stddef.h>

/* All zero but for `typed` has no candidate yet. The strings are borrowed. */
typedef struct {
    const char *typed; /* up to any = */
    const char *best;  /* NULL unless one is close */
    size_t distance;
} suggestion;

void suggestion_consider(suggestion *s, const char *candidate);
