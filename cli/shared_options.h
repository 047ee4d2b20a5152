/* Options that several subcommands share. */
#pragma once

#include "cli/arguments.h"
#include "model/corpus/corpus.h"
#include "model/stream/options.h"

/* One of sfe_option_settings, which is added to the list. */
option stream_option(const char *name, string_list *settings);

/* Those that choose what the rows hold. */
#define ROW_OPTIONS(settings)                                                                      \
    stream_option("stage", settings), stream_option("form", settings),                             \
        stream_option("bands", settings), stream_option("cepstra", settings),                      \
        stream_option("low-freq", settings), stream_option("high-freq", settings),                 \
        stream_option("use-energy", settings), stream_option("rate", settings)

/* Those that describe the audio and its speaker. */
#define AUDIO_OPTIONS(settings)                                                                    \
    cmvn_stats_option(settings), stream_option("raw", settings),                                   \
        stream_option("channel", settings), stream_option("strict-rate", settings)

option jobs_option(size_t *jobs);
option output_option(const char **path, const char *help);
option model_option(const char **path);
option socket_option(const char **path);
option corpus_labels_option(const char **path);
option transcripts_option(const char **path);
option tier_option(const char **name);
option allow_commands_option(bool *flag);

/* Adds the cmvn-stats setting, from a binary or text matrix at FILE or, as a line of cmvn.scp gives
 * it, at FILE:OFFSET. The option exits if it cannot read that. */
option cmvn_stats_option(string_list *settings);

/* The recording at a path, or on standard input. Its key is its file's stem, or "stdin". */
sfe_utterance recording_at(const char *path, const sfe_options *options);

/* Fills a zeroed corpus with that recording alone. */
bool corpus_of_recording(sfe_corpus *corpus, const char *path, const sfe_options *options,
                         sfe_error *error);

/* Exits if a setting is wrong. */
sfe_options options_from(const string_list *settings);

/* Reads the corpus that one path names, or makes one of several recordings, and gives its files to
 * the guard. `paths` is NULL-terminated. */
bool read_corpus(sfe_corpus *corpus, char *const *paths, bool allow_commands,
                 const sfe_options *options, sfe_error *error);

/* sfe_transcripts_find, which also gives their files to the guard, and fails if there are none.
 * `name` is the corpus's, and `path` that of --text. */
bool read_transcripts(sfe_corpus *corpus, const char *name, const char *path, sfe_error *error);
