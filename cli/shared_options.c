#include "cli/shared_options.h"

#include "common/files.h"
#include "common/parallel.h"
#include "proto/wire.h"

option stream_option(const char *name, string_list *settings) {
    return setting_option(sfe_settings_find(sfe_option_settings, name), NULL, settings);
}

option jobs_option(long *jobs) {
    return (option){"jobs",
                    "N",
                    "threads, which change no result",
                    .letter = 'j',
                    .number = jobs,
                    .min = 1,
                    .max = SFE_MAX_THREADS};
}

option output_option(const char **path, const char *help) {
    return (option){"output", "PATH", help, .letter = 'o', .required = true, .text = path};
}

option model_option(const char **path) {
    return (option){"model", "FILE", "a model's file, or the bundled english-1", "speech-1",
                    .text = path};
}

option socket_option(const char **path) {
    return (option){"socket", "PATH", "the daemon's socket",
                    "$SPARSEFEAT_SOCKET, or " SFE_DEFAULT_SOCKET, .text = path};
}

option allow_commands_option(bool *flag) {
    return (option){"allow-commands", NULL, "run the lines of wav.scp that end in |", .flag = flag};
}

sfe_options options_from(const string_list *settings) {
    sfe_options options = sfe_options_defaults();
    sfe_error error;
    for (size_t i = 0; i < settings->count; i++)
        if (!sfe_options_set(&options, settings->items[i], &error))
            usage_error("%s", error.text);
    return options;
}

void refuse_overwriting(const char *input, const char *output) {
    if (input && output && sfe_is_same_file(input, output))
        usage_error("%s is both an input and the output", output);
}
