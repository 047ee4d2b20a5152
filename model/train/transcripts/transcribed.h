/* The stored recordings that have a transcript in place of phone times. Their targets come from
 * aligning it. Once it is open, any number of threads may use it, each on its own recordings. */
#pragma once

#include "model/align/alignment.h"
#include "model/corpus/dataset.h"
#include "model/train/sequence/listening.h"

typedef struct {
    /* Borrowed, and set by the caller. */
    const sfe_dataset *dataset;
    const sfe_frame_store *store; /* of the dataset's corpus */
    const sfe_model *front;       /* Only its front end is used. */
    const sfe_parallel_context *parallel;

    sfe_lexicon lexicon;
} sfe_transcribed;

/* Warns of the unknown words. The dictionary and the phones' names are borrowed. The fingerprint
 * is of every pronunciation of every transcript. */
bool sfe_transcribed_open(sfe_transcribed *transcribed, const sfe_dictionary *dictionary,
                          const char *const *phones, size_t count,
                          char fingerprint[SFE_SHA256_TEXT_SIZE], sfe_error *error);

/* A stored recording, while it is aligned. */
typedef struct {
    const sfe_utterance *utterance;
    bool has_times; /* Its targets are then its labels', and must stay so. */
    sfe_stretch frames;
    uint16_t *targets;
    sfe_graph graph;
    sfe_alignment alignment;
} sfe_aligning;

/* `number` is the recording's in the store. The graph and the alignment start empty. */
sfe_aligning sfe_aligning_begin(const sfe_transcribed *transcribed, size_t number);
void sfe_aligning_free(sfe_aligning *recording);

/* Gives each frame the third of its phone that it lies in, as phone times would. A frame that the
 * alignment has no phone for gets no target. */
void sfe_aligning_set_targets(const sfe_aligning *recording);
