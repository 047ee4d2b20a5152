#include "model/train/fingerprint.h"

void sfe_fingerprint_add(sfe_fingerprint *fingerprint, const sfe_corpus *corpus, size_t index,
                         sfe_sha256 *hash) {
    const uint64_t place[] = {index, corpus->utterances[index].speaker_index};
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_update(hash, sizeof place, (const uint8_t *)place);
    sfe_sha256_digest(hash, digest);
    for (size_t i = 0; i < SHA256_DIGEST_SIZE; i++)
        fingerprint->sums[i] += digest[i];
}

void sfe_fingerprint_finish(sfe_fingerprint *fingerprint, const sfe_parallel_context *parallel) {
    sfe_sha256 hash;
    sfe_all_reduce(parallel, fingerprint->sums, SHA256_DIGEST_SIZE);
    sha256_init(&hash);
    sha256_update(&hash, sizeof fingerprint->sums, (const uint8_t *)fingerprint->sums);
    sfe_sha256_text(&hash, fingerprint->text);
}
