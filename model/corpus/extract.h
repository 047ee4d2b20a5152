/* Runs a whole utterance through a feature stream. Safe on any thread. */
#pragma once

#include "common/monitor.h"
#include "common/sink.h"
#include "model/corpus/corpus.h"
#include "model/file/sha256.h"
#include "model/stream/stream.h"

/* Takes phones as they are decided. */
typedef struct {
    bool (*take)(void *user, const sfe_recognised *phone, sfe_error *error);
    void *user;
} sfe_phone_sink;

/* Where the results go. A member that the caller has no use for is zero. */
typedef struct {
    sfe_sink rows;         /* needed if the options have a stage */
    sfe_phone_sink phones; /* for options that give phones */
    /* It is started with the choice of channel and the audio's bytes. Unlike the rows, those do not
     * depend on how a processor rounds. */
    sfe_sha256 *hash;
} sfe_extract_sinks;

/* Warnings and errors about the audio name it; a sink's own errors pass as they are. */
bool sfe_extract(const sfe_model *model, const sfe_options *options, const sfe_utterance *utterance,
                 sfe_extract_sinks sinks, const sfe_monitor *monitor, sfe_error *error);

/* Reads an utterance only to count its frames. Of the options, only the audio's matter. */
bool sfe_count_frames(const sfe_model *model, const sfe_options *options,
                      const sfe_utterance *utterance, size_t *frames, const sfe_monitor *monitor,
                      sfe_error *error);
