#include "daemon/settings.h"

#include "common/lines.h"
#include "dsp/audio/decoder.h"
#include "model/bundled/bundled.h"
#include "proto/sparsefeat-client.h"
#include "proto/wire.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 20, WEEK = 7 * 24 * 3600 };

static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

static const char quotes[] = "\"'";

static char *trimmed(char *text) {
    return sfe_text_unquote(sfe_text_trim(text), quotes);
}

/* A relative path in the configuration file, `config`, starts from that file's folder. */
static bool set_path(char path[static PATH_MAX], const char *value, const char *config,
                     sfe_error *error) {
    const char *slash = config && *value != '/' ? strrchr(config, '/') : NULL;
    const int folder = slash ? (int)(slash + 1 - config) : 0;
    if (!*value)
        return sfe_fail(error, SFE_E_OPTION, "a path must not be empty");
    if (snprintf(path, PATH_MAX, "%.*s%s", folder, slash ? config : "", value) >= PATH_MAX)
        return sfe_fail(error, SFE_E_OPTION, "the path '%.60s...' is too long", value);
    return true;
}

static void name_after_file(model_source *model) {
    const char *file = basename(model->path);
    const size_t ending = sfe_text_ends_with(file, ".safetensors") ? strlen(".safetensors") : 0;
    snprintf(model->name, sizeof model->name, "%.*s", (int)(strlen(file) - ending), file);
    for (char *c = model->name; *c; c++)
        if (!strchr(name_characters, *c))
            *c = '_';
}

static bool add_model(void *object, const char *value, sfe_error *error) {
    settings *s = object;
    if (s->model_count == MAX_MODELS)
        return sfe_fail(error, SFE_E_OPTION, "over the limit of %d models", MAX_MODELS);
    model_source *model = &s->models[s->model_count];
    const size_t length = strspn(value, name_characters);
    const char *rest = value + length + strspn(value + length, " \t");
    const bool is_named = length > 0 && *rest == '=' && access(value, F_OK) != 0;
    if (is_named && length >= MODEL_NAME_SIZE)
        return sfe_fail(error, SFE_E_OPTION, "a model's name has at most %d characters",
                        MODEL_NAME_SIZE - 1);
    char file[2 * PATH_MAX]; /* Whatever this cuts short is still too long for set_path. */
    snprintf(file, sizeof file, "%s", is_named ? rest + 1 : value);
    const char *path = is_named ? trimmed(file) : file;
    size_t size;
    if (!set_path(model->path, path, sfe_bundled_model(path, &size) ? NULL : s->config, error))
        return false;
    if (is_named)
        snprintf(model->name, sizeof model->name, "%.*s", (int)length, value);
    else
        name_after_file(model);
    for (size_t i = 0; i < s->model_count; i++)
        if (strcasecmp(s->models[i].name, model->name) == 0)
            return sfe_fail(error, SFE_E_OPTION,
                            "two models are named '%s'; distinguish them with NAME=FILE",
                            model->name);
    s->model_count++;
    return true;
}

static bool set_socket(void *object, const char *value, sfe_error *error) {
    settings *s = object;
    return set_path(s->socket, value, s->config, error);
}

static bool set_socket_mode(void *object, const char *value, sfe_error *error) {
    const unsigned long mode = strtoul(value, NULL, 8);
    const bool is_octal = *value && !value[strspn(value, "01234567")];
    if (!is_octal || mode > 0777)
        return sfe_fail(error, SFE_E_OPTION,
                        "socket-mode must be an octal number up to 0777, not '%.100s'", value);
    ((settings *)object)->socket_mode = (mode_t)mode;
    return true;
}

const sfe_setting daemon_settings[] = {
    {"socket", "PATH", "where to listen (default: $SPARSEFEAT_SOCKET or " SFE_DEFAULT_SOCKET ")",
     SFE_CUSTOM(set_socket)},
    {"socket-mode", "OCTAL", "the socket's permissions, unless systemd made it", "0660",
     SFE_CUSTOM(set_socket_mode)},
    {"model", "[NAME=]FILE", "a model to serve; repeat for more (default: the bundled ones)",
     SFE_CUSTOM(add_model)},
    {"workers", "N", "threads that serve clients", "1",
     SFE_INTEGER(settings, workers, 1, MAX_WORKERS)},
    {"max-connections", "N", "clients at once", "2048",
     SFE_INTEGER(settings, max_connections, 1, 1000000)},
    {"max-message-bytes", "N", "the size of one message", "268435456",
     SFE_INTEGER(settings, max_message_bytes, 1024, INT_MAX)},
    {"max-header-bytes", "N", "the size of an audio file's header", "16777216",
     SFE_INTEGER(settings, max_header_bytes, 1024, INT_MAX)},
    {"max-channels", "N", "channels of audio", "64",
     SFE_INTEGER(settings, max_channels, 1, SFE_MAX_CHANNELS)},
    {"max-rate", "HZ", "the sample rate of audio", "384000",
     SFE_INTEGER(settings, max_rate, SFE_MIN_RATE, SFE_MAX_RATE)},
    {"max-idle-seconds", "N", "time that a client neither sends nor reads", "600",
     SFE_INTEGER(settings, max_idle_seconds, 1, 52 * WEEK)},
    {"max-utterance-seconds", "N", "audio held for a model with utterance CMVN", "600",
     SFE_INTEGER(settings, max_utterance_seconds, 1, WEEK)},
    {"memory-mib", "N", "memory for clients; 0 is 1792, or more to suit max-connections", "0",
     SFE_INTEGER(settings, memory_mib, 0, INT_MAX)},
    {"drain-seconds", "N", "time for running streams to finish after SIGTERM", "10",
     SFE_INTEGER(settings, drain_seconds, 0, WEEK)},
    {0},
};

static bool set(settings *s, const char *name, const char *value, sfe_error *error) {
    const sfe_setting *setting = sfe_settings_find(daemon_settings, name);
    if (!setting)
        return sfe_fail(error, SFE_E_OPTION, "unknown setting '%.100s'; --help lists them", name);
    return sfe_setting_parse(setting, s, value, error);
}

/* A comment starts at a # that begins a word. Quotes that open a word hide any # between them, so
 * an apostrophe within a word hides nothing. */
static void cut_comment(char *line) {
    for (char *c = line; *c; c++) {
        const bool begins_word = c == line || isspace((unsigned char)c[-1]);
        if (*c == '#' && begins_word) {
            *c = '\0';
            return;
        }
        const bool may_open = strchr(quotes, *c) && (begins_word || c[-1] == '=');
        char *closing = may_open ? strchr(c + 1, *c) : NULL;
        if (closing)
            c = closing;
    }
}

static bool read_line(settings *s, char *line, sfe_error *error) {
    cut_comment(line);
    line = trimmed(line);
    if (!*line || *line == ';' || *line == '[') /* The line is blank, a comment or a title. */
        return true;
    if (strstr(line, "\xC2\xA0"))
        return sfe_fail(error, SFE_E_OPTION, "the line holds a no-break space; type a plain one");
    const char *name = trimmed(strsep(&line, "="));
    if (!line)
        return sfe_fail(error, SFE_E_OPTION, "expected NAME = VALUE, not '%.100s'", name);
    return set(s, name, trimmed(line), error);
}

static bool read_lines(settings *s, sfe_lines *lines, sfe_error *error) {
    if (!sfe_lines_open(lines, s->config, MAX_FILE_BYTES, error))
        return false;
    sfe_error cause;
    for (char *line; sfe_lines_next(lines, &line);)
        if (!read_line(s, line, &cause))
            return sfe_fail_line(lines, error, "%s", cause.text);
    return true;
}

bool settings_read(settings *s, const command_line *given, sfe_error *error) {
    *s = (settings){0};
    sfe_settings_init(daemon_settings, s);
    if (!set_socket(s, sfe_client_default_socket(), error))
        return false;
    sfe_lines lines = {0};
    s->config = given->config;
    const bool is_read = !s->config || read_lines(s, &lines, error);
    s->config = NULL;
    sfe_lines_close(&lines);
    if (!is_read)
        return false;
    for (size_t i = 0; i < given->count; i++)
        if (strcmp(given->arguments[i].name, "model") == 0)
            s->model_count = 0; /* The arguments' models replace the file's. */
    for (size_t i = 0; i < given->count; i++)
        if (!set(s, given->arguments[i].name, given->arguments[i].value, error))
            return false;
    if (s->model_count > 0)
        return true;
    for (const char *const *name = sfe_bundled_names; *name; name++)
        if (!add_model(s, *name, error))
            return false;
    return true;
}

static bool differs(const sfe_setting *row, const settings *a, const settings *b) {
    if (row->parse == set_socket)
        return strcmp(a->socket, b->socket) != 0;
    if (row->parse == set_socket_mode)
        return a->socket_mode != b->socket_mode;
    return row->type == SFE_SETTING_INTEGER &&
           memcmp((const char *)a + row->offset, (const char *)b + row->offset, sizeof(long)) != 0;
}

uint32_t settings_changes(const settings *old, const settings *fresh) {
    uint32_t changes = 0;
    for (size_t i = 0; daemon_settings[i].name; i++)
        if (differs(&daemon_settings[i], old, fresh))
            changes |= 1U << i;
    return changes;
}
