#include "cli/shared_options.h"

#include "cli/console.h"
#include "cli/output/guard.h"
#include "common/parallel.h"
#include "model/bundled/bundled.h"
#include "model/corpus/corpus_file.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/transcripts.h"
#include "proto/wire.h"

#include <string.h>

option stream_option(const char *name, string_list *settings) {
    return setting_option(sfe_settings_find(sfe_option_settings, name), NULL, settings);
}

option jobs_option(size_t *jobs) {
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
    return (option){"model", "FILE", "a model's file, or the bundled english-1 or speech-1",
                    SFE_DEFAULT_MODEL, .text = path};
}

option socket_option(const char **path) {
    return (option){"socket", "PATH", "the daemon's socket",
                    "$SPARSEFEAT_SOCKET, or " SFE_DEFAULT_SOCKET, .text = path};
}

option allow_commands_option(bool *flag) {
    return (option){"allow-commands", NULL, "run the lines of wav.scp that end in |", .flag = flag};
}

option corpus_labels_option(const char **path) {
    return (option){"labels", "PATH",
                    "a folder of labels, or one file with keys (default: beside the audio)",
                    .text = path};
}

option transcripts_option(const char **path) {
    return (option){"text", "PATH",
                    "a transcript, a folder of them, or one file with keys (default: the corpus's)",
                    .text = path};
}

option tier_option(const char **name) {
    return (option){"tier", "NAME",
                    "which tier of a TextGrid has the labels (default: that of the phones)",
                    .text = name};
}

sfe_utterance recording_at(const char *path, const sfe_options *options) {
    const char *name = strcmp(path, "-") == 0 ? "stdin" : basename(path);
    const size_t stem = sfe_audio_stem(name);
    char *key = lasting_text("%.*s", (int)(stem ? stem : strlen(name)), name);
    return (sfe_utterance){
        .key = key, .recording = key, .path = (char *)path, .raw_rate = options->audio.raw.rate};
}

bool corpus_of_recording(sfe_corpus *corpus, const char *path, const sfe_options *options,
                         sfe_error *error) {
    sfe_utterance recording = recording_at(path, options);
    recording.speaker = recording.key;
    return sfe_corpus_add(corpus, &recording, error) && sfe_corpus_number_speakers(corpus, error);
}

sfe_options options_from(const string_list *settings) {
    sfe_options options = sfe_options_defaults();
    sfe_error error;
    for (size_t i = 0; i < settings->count; i++)
        if (!sfe_options_set(&options, settings->items[i], &error))
            usage_error("%s", error.text);
    if (options.gives_phones)
        usage_error("phones are not rows of a matrix; 'sparsefeat phones' gives them");
    if (options.gives_onsets)
        usage_error("onsets are not rows of a matrix; 'sparsefeat phones --onsets' gives them");
    return options;
}

bool read_corpus(sfe_corpus *corpus, char *const *paths, bool allow_commands,
                 const sfe_options *options, sfe_error *error) {
    const sfe_corpus_options reading = {
        .allow_commands = allow_commands, .raw_rate = options->audio.raw.rate, .monitor = &console};
    const bool ok = sfe_corpus_read(corpus, paths, reading, error);
    if (ok)
        guard_corpus(corpus, paths[0]);
    return ok;
}

bool read_transcripts(sfe_corpus *corpus, const char *name, const char *path, sfe_error *error) {
    guard_input(path);
    if (!sfe_transcripts_find(corpus, path, &console, error))
        return false;
    bool has_any = false;
    for (size_t i = 0; i < corpus->count; i++) {
        guard_input(corpus->utterances[i].text_path);
        has_any |= corpus->utterances[i].text != NULL;
    }
    if (!has_any)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: no transcript was found; put a .txt or .lab beside the audio, or give "
                        "--text, or give the corpus's table in place of its folder",
                        name);
    return true;
}
