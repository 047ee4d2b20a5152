#include "daemon/settings.h"

#include "common/lines.h"
#include "dsp/audio/decoder.h"
#include "model/bundled/bundled.h"
#include "proto/sparsefeat-client.h"
#include "proto/wire.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 20, WEEK = 7 * 24 * 3600 };

static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

static const char quotes[] = "\"'";

/* What is being filled in, and from which configuration file; NULL for the command line. */
typedef struct {
    settings values; /* first, since the table's offsets are into this */
    const char *config;
} reading;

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
    const char *config = ((reading *)object)->config;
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
    if (!set_path(model->path, path, sfe_bundled_model(path, &size) ? NULL : config, error))
        return false;
    if (is_named)
        snprintf(model->name, sizeof model->name, "%.*s", (int)length, value);
    else
        name_after_file(model);
    for (size_t i = 0; i < s->model_count; i++)
        if (strcasecmp(s->models[i].name, model->name) == 0)
            return sfe_fail(error, SFE_E_OPTION,
                            "two models are named '%s'; tell them apart with NAME=FILE",
                            model->name);
    s->model_count++;
    return true;
}

static bool set_socket(void *object, const char *value, sfe_error *error) {
    reading *r = object;
    return set_path(r->values.socket, value, r->config, error);
}

const sfe_setting daemon_settings[] = {
    {"socket", "PATH", "where to listen (default: $SPARSEFEAT_SOCKET or " SFE_DEFAULT_SOCKET ")",
     SFE_CUSTOM(set_socket)},
    {"model", "[NAME=]FILE", "a model to serve; repeat for more (default: the bundled ones)",
     SFE_CUSTOM(add_model)},
    {"workers", "N", "threads that serve clients", "1",
     SFE_INTEGER(settings, workers, 1, MAX_WORKERS)},
    {"max-connections", "N", "clients at once", "2048",
     SFE_INTEGER(settings, limits.connections, 1, 1000000)},
    {"max-message-bytes", "N", "the size of one message", "268435456",
     SFE_INTEGER(settings, limits.message_bytes, 1024, INT_MAX)},
    {"max-header-bytes", "N", "the size of an audio file's header", "16777216",
     SFE_INTEGER(settings, limits.header_bytes, 1024, INT_MAX)},
    {"max-channels", "N", "channels of audio", "64",
     SFE_INTEGER(settings, limits.channels, 1, SFE_MAX_CHANNELS)},
    {"max-rate", "HZ", "the sample rate of audio", "384000",
     SFE_INTEGER(settings, limits.rate, SFE_MIN_RATE, SFE_MAX_RATE)},
    {"max-idle-seconds", "N", "time that a client neither sends nor reads", "600",
     SFE_INTEGER(settings, limits.idle_seconds, 1, 52 * WEEK)},
    {"max-utterance-seconds", "N", "audio held for a model with utterance CMVN", "600",
     SFE_INTEGER(settings, limits.utterance_seconds, 1, WEEK)},
    {"memory-mib", "N", "memory for clients; 0 is 1792, or more to suit max-connections", "0",
     SFE_INTEGER(settings, limits.memory_mib, 0, INT_MAX)},
    {"drain-seconds", "N", "time for running streams to finish after SIGTERM", "10",
     SFE_INTEGER(settings, limits.drain_seconds, 0, WEEK)},
    {0},
};

static bool set(reading *r, const char *name, const char *value, sfe_error *error) {
    const sfe_setting *setting = sfe_settings_find(daemon_settings, name);
    if (setting)
        return sfe_setting_parse(setting, r, value, error);
    const char *names[SFE_COUNT(daemon_settings)] = {0};
    for (size_t i = 0; daemon_settings[i].name; i++)
        names[i] = daemon_settings[i].name;
    return sfe_parse_choice("setting", name, names, error) >= 0; /* for its list of names */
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

static bool read_line(reading *r, char *line, sfe_error *error) {
    cut_comment(line);
    line = trimmed(line);
    if (strstr(line, "\xC2\xA0") && *line != ';' && *line != '[')
        return sfe_fail(error, SFE_E_OPTION, "the line holds a no-break space; type a plain one");
    if (!*line || *line == ';' || *line == '[') /* blank, a comment or a title */
        return true;
    const char *name = trimmed(strsep(&line, "="));
    if (!line)
        return sfe_fail(error, SFE_E_OPTION, "expected NAME = VALUE, not '%.100s'", name);
    return set(r, name, trimmed(line), error);
}

static bool read_config(reading *r, sfe_error *error) {
    sfe_lines lines = {0};
    bool ok = false;
    if (!sfe_lines_open(&lines, r->config, MAX_FILE_BYTES, error))
        goto done;
    for (char *line; sfe_lines_next(&lines, &line);) {
        if (!read_line(r, line, error)) {
            error->code = SFE_E_DATA;
            sfe_error_locate(error, "%s:%zu", r->config, lines.number);
            goto done;
        }
    }
    ok = true;
done:
    sfe_lines_close(&lines);
    return ok;
}

static bool apply(reading *r, const command_line *given, sfe_error *error) {
    sfe_settings_init(daemon_settings, r);
    if (!set_socket(r, sfe_client_default_socket(), error))
        return false;
    r->config = given->config;
    if (r->config && !read_config(r, error))
        return false;
    r->config = NULL;
    for (size_t i = 0; i < given->count; i++)
        if (strcmp(given->arguments[i].name, "model") == 0)
            r->values.model_count = 0; /* the arguments' models replace the file's */
    for (size_t i = 0; i < given->count; i++)
        if (!set(r, given->arguments[i].name, given->arguments[i].value, error))
            return false;
    if (r->values.model_count > 0)
        return true;
    for (const char *const *name = sfe_bundled_names; *name; name++)
        if (!add_model(r, *name, error))
            return false;
    return true;
}

settings *settings_read(const command_line *given, sfe_error *error) {
    reading *r = sfe_allocated(calloc(1, sizeof *r), error);
    if (!r)
        return NULL;
    if (apply(r, given, error))
        return &r->values;
    free(r);
    return NULL;
}
