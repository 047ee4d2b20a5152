/* What the operator chooses. The command line and the configuration file use the same names. */
#pragma once

#include "common/settings.h"

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_MODELS = 32, MODEL_NAME_SIZE = 64, MAX_WORKERS = 256 };

typedef struct {
    char name[MODEL_NAME_SIZE];
    char path[PATH_MAX];
} model_source;

typedef struct {
    const char *config; /* the file that is being read, or NULL */
    char socket[PATH_MAX];
    mode_t socket_mode;
    long workers, memory_mib, drain_seconds;
    long max_connections, max_message_bytes, max_header_bytes, max_channels, max_rate;
    long max_idle_seconds, max_utterance_seconds;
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

/* Applies the defaults, then the file, then the arguments. A wrong argument fails with
 * SFE_E_OPTION, and nothing else does. */
bool settings_read(settings *s, const command_line *given, sfe_error *error);

/* Returns a bit for each row of daemon_settings that differs, other than the models. */
uint32_t settings_changes(const settings *old, const settings *fresh);

extern const sfe_setting daemon_settings[];
