/* How library code reports a failure or a warning: a code and one line for a person. */
#pragma once

#include "common/text.h"

/* Marks a parameter that a function has only because its callers pass it. */
#define SFE_UNUSED __attribute__((unused))

typedef enum {
    SFE_OK,
    SFE_E_MEMORY,
    SFE_E_SYSTEM,  /* a file or another resource of the operating system */
    SFE_E_OPTION,  /* the caller asked for something that makes no sense */
    SFE_E_AUDIO,   /* damaged audio, or no audio at all */
    SFE_E_CODEC,   /* audio that cannot be decoded as a stream of bytes */
    SFE_E_MODEL,   /* a damaged or newer model */
    SFE_E_DATA,    /* a corpus, list or label file */
    SFE_E_LIMIT,   /* input past a stated limit */
    SFE_E_STOPPED, /* the caller asked to stop */
    SFE_W_UPSAMPLED,
    SFE_W_TRUNCATED,
    SFE_W_SUSPECT, /* input that is used, but is probably not what was meant */
} sfe_code;

typedef struct {
    sfe_code code;
    char text[1024]; /* holds no control characters, whatever was formatted into it */
} sfe_error;

void sfe_error_set(sfe_error *error, sfe_code code, const char *format, ...) SFE_PRINTF(3, 4);

static inline void sfe_error_set_memory(sfe_error *error) {
    sfe_error_set(error, SFE_E_MEMORY, "out of memory");
}

/* Describes errno, as "path: cannot <action>: cause". */
void sfe_error_set_system(sfe_error *error, const char *path, const char *action);

/* Puts "<formatted>: " before the text, to say where the failure was. */
void sfe_error_locate(sfe_error *error, const char *format, ...) SFE_PRINTF(2, 3);

/* Each fills in the error and is false, for use as `return sfe_fail(...)`. */
#define sfe_fail(...) (sfe_error_set(__VA_ARGS__), false)
#define sfe_fail_memory(error) (sfe_error_set_memory(error), false)
#define sfe_fail_system(...) (sfe_error_set_system(__VA_ARGS__), false)
#define sfe_fail_at(...) (sfe_error_locate(__VA_ARGS__), false)

/* As sfe_fail, for a function that returns a pointer. */
#define sfe_fail_null(...) (sfe_error_set(__VA_ARGS__), NULL)

/* True if `kept` holds no failure. Otherwise, that failure is given again. */
static inline bool sfe_check_kept(const sfe_error *kept, sfe_error *error) {
    if (kept->code != SFE_OK)
        *error = *kept;
    return kept->code == SFE_OK;
}

/* Returns `memory`, the result of an allocation, and fills in the error if that is NULL. */
static inline void *sfe_allocated(void *memory, sfe_error *error) {
    if (!memory)
        sfe_error_set_memory(error);
    return memory;
}
