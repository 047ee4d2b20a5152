/* Reads this rank's share of a corpus, on all its threads. */
#pragma once

#include "model/corpus/extract.h"
#include "model/train/parallel_context.h"

typedef struct {
    size_t index; /* in the corpus */
    sfe_buffer rows;
    sfe_sha256 hash; /* of the audio; `keep` adds whatever else is learned from */
    void *user;      /* the share's */
} sfe_recording;

typedef struct {
    const sfe_corpus *corpus;
    const sfe_model *model;
    sfe_options options;
    const sfe_parallel_context *parallel;
    bool is_by_speaker; /* One rank gets all of a speaker's recordings. */
    /* Adds to the rows of an sfe_recording, on any thread. If it is NULL, they are the floats. */
    bool (*pack)(void *recording, const float *rows, size_t count, size_t width, sfe_error *error);
    /* Takes each recording that could be read, in the corpus's order and one at a time. */
    bool (*keep)(sfe_recording *recording, sfe_error *error);
    void *user;
} sfe_share;

/* Every rank must call it. The fingerprint distinguishes this data from any other, so that a
 * checkpoint resumes only on its own. It depends on the order of the recordings, but not on which
 * rank read which. */
bool sfe_share_read(const sfe_share *share, char fingerprint[SFE_SHA256_TEXT_SIZE],
                    sfe_error *error);
