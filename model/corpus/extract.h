/* Runs a whole utterance through a feature stream. Safe on any thread. */
#pragma once

#include "common/monitor.h"
#include "common/sink.h"
#include "model/corpus/corpus.h"
#include "model/file/sha256.h"
#include "model/stream/stream.h"

/* Warnings and errors about the audio name it; the sink's own errors pass as they are. */
bool sfe_extract(const sfe_model *model, const sfe_options *options, const sfe_utterance *utterance,
                 sfe_sink sink, const sfe_monitor *monitor, sfe_error *error);

/* The same, and starts `hash` with the choice of channel and the audio's bytes. Unlike the rows,
 * those do not depend on how a processor rounds. */
bool sfe_extract_and_hash(const sfe_model *model, const sfe_options *options,
                          const sfe_utterance *utterance, sfe_sink sink, sfe_sha256 *hash,
                          const sfe_monitor *monitor, sfe_error *error);

/* Takes phones as they are decided. */
typedef struct {
    bool (*take)(void *user, const sfe_recognised *phone, sfe_error *error);
    void *user;
} sfe_phone_sink;

/* As sfe_extract, for options that give phones. If they have no stage, `sink` is not used. */
bool sfe_recognise(const sfe_model *model, const sfe_options *options,
                   const sfe_utterance *utterance, sfe_sink sink, sfe_phone_sink phones,
                   const sfe_monitor *monitor, sfe_error *error);

/* Reads an utterance only to count its frames. Of the options, only the audio's matter. */
bool sfe_count_frames(const sfe_model *model, const sfe_options *options,
                      const sfe_utterance *utterance, size_t *frames, const sfe_monitor *monitor,
                      sfe_error *error);
