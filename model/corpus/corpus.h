/* A list of utterances, in a fixed order. docs/corpora.md says which layouts are read. Nothing here
 * writes into a corpus. Any number of threads may read one. */
#ifndef SFE_MODEL_CORPUS_CORPUS_H
#define SFE_MODEL_CORPUS_CORPUS_H

#include "common/buffer.h"
#include "dsp/audio/source.h"

/* In a corpus, the corpus owns the strings. On its own, one needs only a path. */
typedef struct {
    /* Unique. For a folder or a list, the path below the common folder, without its extension.
     * For Kaldi's files, whatever they say, so it is not safe to use as a path. */
    char *key;
    char *path; /* of the audio, or the shell command that writes it */
    bool is_command;
    char *recording; /* its key in wav.scp; otherwise the same as `key` */
    int raw_rate;    /* Hz, if the caller has declared the audio headerless; or 0 */
    double start,
        end;       /* seconds; an end of 0 is the whole recording, and INFINITY the rest of it */
    char *speaker; /* for a folder or a list, the folder that holds the file */
    size_t speaker_index; /* by order of name */
} sfe_utterance;

/* What to call the utterance in a message. */
const char *sfe_utterance_name(const sfe_utterance *utterance);

sfe_source *sfe_utterance_open(const sfe_utterance *utterance, bool headerless, sfe_error *error);

typedef struct {
    sfe_utterance *utterances;
    size_t count, speaker_count;
    bool is_tree; /* found by walking a folder, rather than listed */
    bool has_folder_speakers;
    sfe_buffer storage;
} sfe_corpus;

/* Whether `path` names a corpus (a folder, a list or scp:FILE) rather than one recording. */
bool sfe_is_corpus(const char *path);

/* Fills a zeroed corpus, which the caller frees whatever the outcome. It has at least one
 * utterance; one recording makes a corpus of one. */
bool sfe_corpus_read(sfe_corpus *corpus, const char *path, bool allow_commands, sfe_error *error);
void sfe_corpus_free(sfe_corpus *corpus);

/* Fails if writing `output`, which may be NULL, would destroy a file of the corpus read from
 * `path`. */
bool sfe_corpus_protect(const sfe_corpus *corpus, const char *path, const char *output,
                        sfe_error *error);

/* Fills a zeroed corpus with copies of the utterances for which `keep` is set. */
bool sfe_corpus_subset(sfe_corpus *subset, const sfe_corpus *corpus, const bool *keep,
                       sfe_error *error);

#endif
