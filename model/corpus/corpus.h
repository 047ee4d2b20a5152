/* A list of utterances, in a fixed order. Any number of threads may read one. */
#pragma once

#include "common/buffer.h"
#include "common/monitor.h"
#include "dsp/audio/source.h"

/* In a corpus, the corpus owns the strings. On its own, one needs only a path. */
typedef struct {
    /* Unique. For a folder or a list, the path below the common folder, without its extension.
     * For Kaldi's files, whatever they say, so it is not safe to use as a path. */
    char *key;
    char *path; /* of the audio, or the shell command that writes it */
    bool is_command;
    char *recording;             /* its key in wav.scp; otherwise the same as `key` */
    int64_t offset;              /* bytes, of audio inside an archive; or 0 */
    int channel_from_1;          /* of a segment that names one; or 0 */
    int raw_rate;                /* Hz, if the caller has declared the audio headerless; or 0 */
    sfe_sound_file_cache *cache; /* its corpus's; may be NULL */
    /* In seconds. An end of 0 is the whole recording, and INFINITY the rest of it. */
    double start, end;
    char *speaker;        /* for a folder or a list, the folder that holds the file */
    size_t speaker_index; /* by order of name */
    char *text;           /* the sentence as written; or NULL. See transcripts.h. */
    char *text_path;      /* the file that gave it, unless that is the corpus itself; or NULL */
} sfe_utterance;

/* What to call the utterance in a message. */
const char *sfe_utterance_name(const sfe_utterance *utterance);

sfe_source *sfe_utterance_open(const sfe_utterance *utterance, bool headerless, sfe_error *error);

typedef struct {
    sfe_utterance *utterances;
    size_t count, speaker_count;
    bool is_tree; /* found by walking a folder, rather than listed */
    bool has_folder_speakers;
    bool has_keys;   /* It is more than a recording that was named on its own. */
    char *text_path; /* of its folder's file of transcripts, which is not yet read; or NULL */
    sfe_buffer storage;
    sfe_sound_file_cache *cache; /* NULL unless there are segments */
} sfe_corpus;

typedef struct {
    bool allow_commands; /* in wav.scp */
    int raw_rate;        /* as in an utterance */
    const sfe_monitor *monitor;
} sfe_corpus_options;

/* Adds a copy of the utterance and of its strings. */
bool sfe_corpus_add(sfe_corpus *corpus, const sfe_utterance *utterance, sfe_error *error);

/* Sets the speakers' count and indices, once every utterance has been added. */
bool sfe_corpus_number_speakers(sfe_corpus *corpus, sfe_error *error);

void sfe_corpus_free(sfe_corpus *corpus);

/* Fills a zeroed corpus with copies of the utterances for which `keep` is set. */
bool sfe_corpus_subset(sfe_corpus *subset, const sfe_corpus *corpus, const bool *keep,
                       sfe_error *error);
