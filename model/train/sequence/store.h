/* Recordings in memory, as log mel energies, which can still be perturbed, with a target for each
 * frame. They lie end to end. Any number of threads may read a store that nobody changes. */
#pragma once

#include "model/corpus/corpus.h"
#include "model/model.h"
#include "model/stream/options.h"
#include "model/train/parallel_context.h"

enum { SFE_NO_TARGET = UINT16_MAX }; /* of a frame that is not learned from */

typedef struct {
    size_t index;        /* in its corpus */
    size_t first, count; /* of its frames in the store */
} sfe_stored_utterance;

/* To make an empty one, set its width and zero the rest. */
typedef struct {
    size_t width; /* each band, and then the whole frame */
    size_t count; /* of frames */
    sfe_buffer logs, targets, utterances;
} sfe_frame_store;

/* Where a store's recordings come from. */
typedef struct {
    const sfe_corpus *corpus;
    const sfe_model *front; /* Only its front end is used. */
    const sfe_options *audio;
    const sfe_parallel_context *parallel;
    /* Writes an utterance's targets, or fails, and the utterance is then skipped. May be NULL. */
    bool (*label)(void *user, size_t index, size_t frames, uint16_t *targets, sfe_error *error);
    void *user;
    bool drops_digital_silence; /* Such frames are then not stored. */
} sfe_store_source;

/* Fills a zeroed store with this rank's share; the caller frees it whatever the outcome. The
 * fingerprint is of the audio and the targets, over all ranks. */
bool sfe_frame_store_read(sfe_frame_store *store, const sfe_store_source *source,
                          char fingerprint[SFE_SHA256_TEXT_SIZE], sfe_error *error);

/* Adds an utterance from its rows of energies, with no targets. */
bool sfe_frame_store_add(sfe_frame_store *store, const float *energies, size_t frames,
                         sfe_error *error);
void sfe_frame_store_free(sfe_frame_store *store);

/* Each writes `count` rows, from that frame on. */
void sfe_frame_store_logs(const sfe_frame_store *store, size_t frame, size_t count, float *logs);
void sfe_frame_store_energies(const sfe_frame_store *store, size_t frame, size_t count,
                              float *energies);

/* One for each frame. The caller may replace them. */
static inline uint16_t *sfe_frame_store_targets(const sfe_frame_store *store) {
    return sfe_buffer_data(&store->targets);
}

static inline size_t sfe_frame_store_utterance_count(const sfe_frame_store *store) {
    return sfe_buffer_size(&store->utterances) / sizeof(sfe_stored_utterance);
}

static inline sfe_stored_utterance sfe_frame_store_utterance(const sfe_frame_store *store,
                                                             size_t number) {
    return ((const sfe_stored_utterance *)sfe_buffer_data(&store->utterances))[number];
}
