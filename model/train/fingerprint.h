/* Tells one run's data from another's, so that a checkpoint resumes only on its own. Each utterance
 * is hashed with its place in the corpus, and the digests are summed, so the result depends on
 * their order but not on which rank read which. One thread at a time. */
#pragma once

#include "model/corpus/corpus.h"
#include "model/file/sha256.h"
#include "model/train/parallel_context.h"

/* All zero is empty. */
typedef struct {
    double sums[SHA256_DIGEST_SIZE]; /* of each byte; exact, and in the type that ranks can add */
    char text[SFE_SHA256_TEXT_SIZE]; /* once finished */
} sfe_fingerprint;

/* Uses up `hash`, which holds the contents of that utterance. */
void sfe_fingerprint_add(sfe_fingerprint *fingerprint, const sfe_corpus *corpus, size_t index,
                         sfe_sha256 *hash);

/* Every rank must call it. */
void sfe_fingerprint_finish(sfe_fingerprint *fingerprint, const sfe_parallel_context *parallel);
