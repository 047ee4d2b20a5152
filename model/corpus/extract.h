/* Runs a whole utterance through a feature stream. Safe on any thread. */
#ifndef SFE_MODEL_CORPUS_EXTRACT_H
#define SFE_MODEL_CORPUS_EXTRACT_H

#include "model/corpus/corpus.h"
#include "model/monitor.h"
#include "model/stream.h"

/* Takes rows as they come. It is called at least once, if only with no rows, so it learns the
 * width. */
typedef struct {
    bool (*take)(void *user, const float *rows, size_t count, size_t width, sfe_error *error);
    void *user;
} sfe_sink;

/* A sink that appends the floats to a buffer. */
sfe_sink sfe_sink_into(sfe_buffer *buffer);

/* Warnings and errors about the audio name it; the sink's own errors pass as they are. */
bool sfe_extract(const sfe_model *model, const sfe_options *options, const sfe_utterance *utterance,
                 sfe_sink sink, const sfe_monitor *monitor, sfe_error *error);

/* What to call the utterance in a message. */
const char *sfe_utterance_name(const sfe_utterance *utterance);

#endif
