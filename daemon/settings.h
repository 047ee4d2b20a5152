/* What the operator chooses. The command line and the configuration file use the same names. */
#pragma once

#include "common/settings.h"

#include <limits.h>
#include <stddef.h>
#include <stdio.h>

enum { MAX_MODELS = 32, MODEL_NAME_SIZE = 64, MAX_WORKERS = 256 };

typedef struct {
    char name[MODEL_NAME_SIZE];
    char path[PATH_MAX];
} model_source;

typedef struct {
    long connections, message_bytes, header_bytes, channels, rate;
    long idle_seconds, utterance_seconds, drain_seconds, memory_mib;
} limits;

typedef struct {
    char socket[PATH_MAX];
    long workers;
    limits limits;
    size_t model_count; /* at least 1; the first is the default */
    model_source models[MAX_MODELS];
} settings;

typedef struct {
    const char *name, *value;
} assignment;

/* The command line is kept, since each reload applies it again over the file. */
typedef struct {
    const char *config; /* NULL for no file */
    const assignment *arguments;
    size_t count;
} command_line;

/* The defaults, then the file, then the arguments. The caller frees the result. A wrong argument
 * fails with SFE_E_OPTION, and nothing else does. */
settings *settings_read(const command_line *given, sfe_error *error);

extern const sfe_setting daemon_settings[];
