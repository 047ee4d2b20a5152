#include "cli/shared_options.h"

#include "common/files.h"

#include <sys/stat.h>

option stage_option(string_list *settings) {
    return (option){"stage", "LIST",
                    "mfcc, deltas or features (the default); a comma list is\njoined side by side",
                    .settings = settings};
}

option form_option(string_list *settings) {
    return (option){"form", "FORM", "split (the default), signed or absolute features",
                    .settings = settings};
}

option raw_option(string_list *settings) {
    return (option){"raw", "FORMAT", "the audio is headerless PCM, such as s16le:16000:1",
                    .settings = settings};
}

option channel_option(string_list *settings) {
    return (option){"channel", "N", "take this channel, from 0 (default: average them all)",
                    .settings = settings};
}

option strict_rate_option(string_list *settings) {
    return (option){"strict-rate", NULL, "refuse audio that is not at the model's sample rate",
                    .settings = settings};
}

option output_option(const char **path, const char *help) {
    return (option){"output", "PATH", help, .letter = 'o', .required = true, .text = path};
}

option model_option(const char **path) {
    return (option){"model", "FILE", "the model (default: the bundled one)", .text = path};
}

option socket_option(const char **path) {
    return (option){"socket", "PATH",
                    "the daemon's socket (default: $SPARSEFEAT_SOCKET, or\n/run/sparsefeat.sock)",
                    .text = path};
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

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}
