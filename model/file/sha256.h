/* What Nettle's SHA-256 lacks: a digest as text, from any version of the library. */
#pragma once

#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <nettle/version.h>

typedef struct sha256_ctx sfe_sha256;

enum { SFE_SHA256_TEXT_SIZE = 2 * SHA256_DIGEST_SIZE + 1 };

/* Each leaves the hash ready for new data. */
static inline void sfe_sha256_digest(sfe_sha256 *hash, uint8_t digest[SHA256_DIGEST_SIZE]) {
#if NETTLE_VERSION_MAJOR >= 4
    sha256_digest(hash, digest);
#else
    sha256_digest(hash, SHA256_DIGEST_SIZE, digest);
#endif
}

static inline void sfe_sha256_text(sfe_sha256 *hash, char text[SFE_SHA256_TEXT_SIZE]) {
    uint8_t digest[SHA256_DIGEST_SIZE];
    sfe_sha256_digest(hash, digest);
    base16_encode_update(text, sizeof digest, digest);
    text[SFE_SHA256_TEXT_SIZE - 1] = '\0';
}

static inline void sfe_sha256_of(const void *bytes, size_t size, char text[SFE_SHA256_TEXT_SIZE]) {
    sfe_sha256 hash;
    sha256_init(&hash);
    sha256_update(&hash, size, size ? bytes : "");
    sfe_sha256_text(&hash, text);
}
