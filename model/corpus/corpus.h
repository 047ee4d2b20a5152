/* A list of utterances, in a fixed order. Nothing here writes into a corpus.
 * Any number of threads may read one. */
#ifndef SFE_MODEL_CORPUS_CORPUS_H
#define SFE_MODEL_CORPUS_CORPUS_H

#include "dsp/buffer.h"

/* The corpus owns the strings. */
typedef struct {
    char *key;     /* unique; for a folder, the path below it without the extension */
    char *path;    /* of the audio */
    char *speaker; /* for a folder, the folder that holds the file */
} sfe_utterance;

typedef struct {
    sfe_utterance *utterances; /* in order of key */
    size_t count;
    sfe_buffer storage;
} sfe_corpus;

/* Fills a zeroed corpus, which the caller frees whatever the outcome. It has at least one
 * utterance. */
bool sfe_corpus_read(sfe_corpus *corpus, const char *path, sfe_error *error);
void sfe_corpus_free(sfe_corpus *corpus);

#endif
