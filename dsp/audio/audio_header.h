/* Finds where the samples start in WAV, RF64 or NIST SPHERE bytes that arrive cut anywhere. */
#pragma once

#include "common/buffer.h"
#include "dsp/audio/magic.h"
#include "dsp/audio/pcm.h"

#define SFE_LENGTH_UNKNOWN UINT64_MAX

/* All zero is a parser at the start of a file. It owns no memory. */
typedef struct {
    bool complete;
    sfe_pcm_format format; /* once complete */
    uint64_t data_bytes;   /* once complete; SFE_LENGTH_UNKNOWN if written to a pipe */
    const char *codec;     /* of a WAV that was refused as compressed */

    bool in_riff, big_endian, rf64, pad_due;
    uint64_t consumed, to_skip, ds64_bytes;
} sfe_audio_header;

/* Consumes as much of the header as `input` holds. A header over `max_bytes` is refused as soon as
 * it says so. Audio in a format that needs a whole file fails with SFE_E_CODEC. */
bool sfe_audio_header_parse(sfe_audio_header *header, sfe_buffer *input, uint64_t max_bytes,
                            sfe_error *error);

/* Says why input that ended here, with the header not complete, is not usable. Returns false. */
bool sfe_audio_header_fail_at_end(const sfe_audio_header *header, const sfe_buffer *input,
                                  sfe_error *error);
