/* What the first bytes of a file say that it is. All of this is safe on any thread. */
#pragma once

#include "common/error.h"

#include <stdint.h>

enum { SFE_MAGIC_BYTES = 12, SFE_ID3_HEAD = 10, SFE_QUOTED_BYTES = 40 };

typedef struct {
    const char *name;  /* such as "WAV" or "FLAC" */
    const char *magic; /* the bytes at `offset` */
    size_t offset;
    enum { SFE_STREAMS, SFE_NEEDS_FILE, SFE_NEEDS_FFMPEG } reader;
} sfe_audio_format;

/* NULL for a format with no magic number, as MP3 is, or for none that is known. */
const sfe_audio_format *sfe_audio_format_of(const uint8_t start[static SFE_MAGIC_BYTES]);

/* The size in bytes of the ID3v2 tag that starts so, or 0 if none does. */
uint64_t sfe_id3_size(const uint8_t start[static SFE_ID3_HEAD]);

/* Whether an MPEG audio frame could start so. */
bool sfe_is_mpeg_sync(const uint8_t start[static 3]);

/* Says that bytes which start so are not audio, and quotes up to SFE_QUOTED_BYTES of them. */
void sfe_explain_not_audio(const uint8_t *start, size_t size, sfe_code code, sfe_error *error);

/* An unsigned integer of up to 8 bytes. */
uint64_t sfe_read_unsigned(const uint8_t *bytes, size_t size, bool is_big_endian);
