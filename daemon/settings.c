#include "daemon/settings.h"

#include "common/files.h"
#include "common/text.h"
#include "dsp/audio/decoder.h"
#include "model/bundled/bundled.h"
#include "proto/sparsefeat-client.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 20, WEEK = 7 * 24 * 3600 };

static const char default_model[] = "speech-1";
static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

#define AT(field) offsetof(settings, field)

enum { SOCKET, MODEL, FIRST_NUMBER };

static const struct {
    const char *name, *value, *help;
    size_t offset;
    long default_value, min, max;
} table[SETTING_COUNT] = {
    [SOCKET] = {"socket", "PATH",
                .help = "where to listen (default: $SPARSEFEAT_SOCKET or /run/sparsefeat.sock)"},
    [MODEL] = {"model", "[NAME=]FILE",
               .help = "a model to serve; repeat for more (default: the bundled one)"},
    {"workers", "N", "threads that serve clients", AT(workers), 1, 1, MAX_WORKERS},
    {"max-connections", "N", "clients at once", AT(limits.connections), 2048, 1, 1000000},
    {"max-message-bytes", "N", "the size of one message", AT(limits.message_bytes), 256 << 20, 1024,
     INT_MAX},
    {"max-header-bytes", "N", "the size of an audio file's header", AT(limits.header_bytes),
     16 << 20, 1024, INT_MAX},
    {"max-channels", "N", "channels of audio", AT(limits.channels), 64, 1, SFE_MAX_CHANNELS},
    {"max-rate", "HZ", "the sample rate of audio", AT(limits.rate), 384000, SFE_MIN_RATE,
     SFE_MAX_RATE},
    {"max-idle-seconds", "N", "time that a client neither sends nor reads", AT(limits.idle_seconds),
     600, 1, 52 * WEEK},
    {"max-utterance-seconds", "N", "audio held for a model with utterance CMVN",
     AT(limits.utterance_seconds), 600, 1, WEEK},
    {"drain-seconds", "N", "time for running streams to finish after SIGTERM",
     AT(limits.drain_seconds), 10, 0, WEEK},
};

const char *settings_name(size_t index) {
    return table[index].name;
}

void settings_print_help(FILE *to) {
    enum { HELP_COLUMN = 29 };
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const int used = fprintf(to, "  --%s %s", table[i].name, table[i].value);
        fprintf(to, "%*s%s", HELP_COLUMN - used, "", table[i].help);
        if (i >= FIRST_NUMBER)
            fprintf(to, " (default: %ld)", table[i].default_value);
        fputc('\n', to);
    }
}

static long *number_of(settings *s, size_t index) {
    return (long *)((char *)s + table[index].offset);
}

/* A relative path in the configuration file, `beside`, starts from that file's folder. */
static bool set_path(char path[static PATH_MAX], const char *value, const char *beside,
                     sfe_error *error) {
    const char *slash = beside && *value != '/' ? strrchr(beside, '/') : NULL;
    const int folder = slash ? (int)(slash + 1 - beside) : 0;
    if (!*value)
        return sfe_fail(error, SFE_E_OPTION, "a path must not be empty");
    return snprintf(path, PATH_MAX, "%.*s%s", folder, slash ? beside : "", value) < PATH_MAX ||
           sfe_fail(error, SFE_E_OPTION, "the path '%.60s...' is too long", value);
}

static void name_after_file(model_source *model) {
    const char *file = basename(model->path);
    const size_t ending = sfe_text_ends_with(file, ".safetensors") ? strlen(".safetensors") : 0;
    snprintf(model->name, sizeof model->name, "%.*s", (int)(strlen(file) - ending), file);
    for (char *at = model->name; *(at += strspn(at, name_characters));)
        *at = '_';
}

static bool add_model(settings *s, const char *value, const char *beside, sfe_error *error) {
    if (s->model_count == MAX_MODELS)
        return sfe_fail(error, SFE_E_OPTION, "over the limit of %d models", MAX_MODELS);
    model_source *model = &s->models[s->model_count];
    const size_t length = strspn(value, name_characters);
    const char *rest = value + length + strspn(value + length, " \t");
    const bool is_named = length > 0 && *rest == '=' && access(value, F_OK) != 0;
    if (is_named && length >= MODEL_NAME_SIZE)
        return sfe_fail(error, SFE_E_OPTION, "a model's name has at most %d characters",
                        MODEL_NAME_SIZE - 1);
    const char *path = is_named ? rest + 1 + strspn(rest + 1, " \t") : value;
    size_t size;
    if (!set_path(model->path, path, sfe_bundled_model(path, &size) ? NULL : beside, error))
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

static bool set(settings *s, const char *name, const char *value, const char *beside,
                sfe_error *error) {
    const char *names[SETTING_COUNT + 1] = {0};
    for (size_t i = 0; i < SETTING_COUNT; i++)
        names[i] = table[i].name;
    const int i = sfe_text_choice("setting", name, names, error);
    if (i == SOCKET)
        return set_path(s->socket, value, beside, error);
    if (i == MODEL)
        return add_model(s, value, beside, error);
    return i >= 0 && sfe_text_integer(table[i].name, value, table[i].min, table[i].max,
                                      number_of(s, (size_t)i), error);
}

/* Without the space, and then the quotes, around it. */
static char *trimmed(char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    const bool is_quoted = length > 1 && strchr("\"'", *text) && text[length - 1] == *text;
    text[length - is_quoted] = '\0';
    return text + is_quoted;
}

static bool read_line(settings *s, char *line, const char *path, sfe_error *error) {
    for (char *mark = line; (mark = strchr(mark, '#')); mark++)
        if (mark == line || isspace((unsigned char)mark[-1]))
            *mark = '\0';
    line = trimmed(line);
    if (!*line || *line == ';' || *line == '[') /* blank, a comment or a title */
        return true;
    const char *name = trimmed(strsep(&line, "="));
    if (!line)
        return sfe_fail(error, SFE_E_OPTION, "expected NAME = VALUE, not '%.100s'", name);
    for (char *bar; (bar = strchr(name, '_'));)
        *bar = '-';
    return set(s, name, trimmed(line), path, error);
}

static bool read_lines(settings *s, char *text, size_t size, const char *path, sfe_error *error) {
    if (strlen(text) < size)
        return sfe_fail(error, SFE_E_DATA, "%s: not UTF-8 text: it holds zero bytes", path);
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (int number = 1; text; number++) {
        if (!read_line(s, strsep(&text, line_end), path, error)) {
            error->code = SFE_E_DATA;
            return sfe_fail_at(error, "%s:%d", path, number);
        }
    }
    return true;
}

static bool read_file(settings *s, const char *path, sfe_error *error) {
    sfe_buffer file = {0};
    const bool ok = sfe_file_read(path, MAX_FILE_BYTES, &file, error) &&
                    read_lines(s, sfe_buffer_data(&file), sfe_buffer_size(&file), path, error);
    sfe_buffer_free(&file);
    return ok;
}

static bool apply(settings *s, const command_line *given, sfe_error *error) {
    for (size_t i = FIRST_NUMBER; i < SETTING_COUNT; i++)
        *number_of(s, i) = table[i].default_value;
    if (!set_path(s->socket, sfe_client_default_socket(), NULL, error) ||
        (given->config && !read_file(s, given->config, error)))
        return false;
    for (size_t i = 0; i < given->count; i++)
        if (strcmp(given->arguments[i].name, table[MODEL].name) == 0)
            s->model_count = 0; /* the arguments' models replace the file's */
    for (size_t i = 0; i < given->count; i++)
        if (!set(s, given->arguments[i].name, given->arguments[i].value, NULL, error))
            return false;
    return s->model_count > 0 || add_model(s, default_model, NULL, error);
}

settings *settings_read(const command_line *given, sfe_error *error) {
    settings *s = sfe_allocated(calloc(1, sizeof *s), error);
    if (s && apply(s, given, error))
        return s;
    free(s);
    return NULL;
}
