/* Checks an audio file's framing against its size, since decoders stop early without a word. Safe
 * on any thread. */
#ifndef SFE_DSP_AUDIO_CONTAINER_H
#define SFE_DSP_AUDIO_CONTAINER_H

#include "common/error.h"

#include <stdint.h>

enum { SFE_ID3_HEAD = 10 };

/* The size of the ID3v2 tag that starts with these bytes, or 0 if none does. */
uint64_t sfe_id3_size(const uint8_t bytes[static SFE_ID3_HEAD]);

/* Whether an ID3, APE or Lyrics3 tag starts with these bytes. */
bool sfe_is_tag(const uint8_t bytes[static 3]);

/* Whether an MPEG audio frame could. */
bool sfe_is_mpeg_sync(const uint8_t bytes[static 3]);

/* Whether the open file is cut short or holds more than is decoded, with a warning that says so.
 * It knows Ogg, WAV, W64, AIFF, AU and CAF. */
bool sfe_container_warning(int fd, sfe_error *warning);

#endif
