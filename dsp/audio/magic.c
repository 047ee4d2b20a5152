#include "dsp/audio/magic.h"

#include <string.h>

static const sfe_audio_format formats[] = {
    {"WAV", "RIFF", 0, SFE_STREAMS},
    {"WAV", "RIFX", 0, SFE_STREAMS},
    {"WAV", "RF64", 0, SFE_STREAMS},
    {"WAV", "BW64", 0, SFE_STREAMS},
    {"SPHERE", "NIST_1A", 0, SFE_STREAMS},
    {"FLAC", "fLaC", 0, SFE_NEEDS_FILE},
    {"Ogg", "OggS", 0, SFE_NEEDS_FILE},
    {"AIFF", "FORM", 0, SFE_NEEDS_FILE},
    {"W64", "riff", 0, SFE_NEEDS_FILE},
    {"CAF", "caff", 0, SFE_NEEDS_FILE},
    {"AU", ".snd", 0, SFE_NEEDS_FILE},
    {"M4A, MP4 or 3GP", "ftyp", 4, SFE_NEEDS_FFMPEG},
    {"WebM or Matroska", "\x1A\x45\xDF\xA3", 0, SFE_NEEDS_FFMPEG},
    {"AMR", "#!AMR", 0, SFE_NEEDS_FFMPEG},
    {"WMA", "\x30\x26\xB2\x75", 0, SFE_NEEDS_FFMPEG},
};

const sfe_audio_format *sfe_audio_format_of(const uint8_t start[static SFE_MAGIC_BYTES]) {
    for (const sfe_audio_format *row = formats; row < formats + SFE_COUNT(formats); row++)
        if (memcmp(start + row->offset, row->magic, strlen(row->magic)) == 0)
            return row;
    return NULL;
}

uint64_t sfe_id3_size(const uint8_t start[static SFE_ID3_HEAD]) {
    enum { FLAGS_AT = 5, SIZE_AT = 6, HAS_FOOTER = 0x10, NEWEST_VERSION = 4 };
    if (memcmp(start, "ID3", 3) != 0 || start[3] > NEWEST_VERSION)
        return 0;
    uint64_t size = 0;
    for (size_t i = SIZE_AT; i < SFE_ID3_HEAD; i++)
        size = size << 7 | (start[i] & 0x7F);
    return size + (start[FLAGS_AT] & HAS_FOOTER ? 2 * SFE_ID3_HEAD : SFE_ID3_HEAD);
}

bool sfe_is_mpeg_sync(const uint8_t start[static 3]) {
    const bool has_layer = (start[1] & 0x06) != 0;
    const bool has_bit_rate = start[2] >> 4 != 0x0F;
    return start[0] == 0xFF && (start[1] & 0xE0) == 0xE0 && has_layer && has_bit_rate;
}

void sfe_explain_not_audio(const uint8_t *start, size_t size, sfe_code code, sfe_error *error) {
    char quoted[SFE_QUOTED_BYTES + 1] = "";
    for (size_t i = 0; i < sfe_min(size, SFE_QUOTED_BYTES); i++)
        quoted[i] = (char)(start[i] >= ' ' && start[i] <= '~' ? start[i] : '.');
    sfe_error_set(error, code,
                  "not audio in a known format, such as WAV: it starts with \"%s\" (declare PCM "
                  "with no header as in --raw s16le:16000:1, and a list of paths as list:FILE)",
                  quoted);
}

uint64_t sfe_read_unsigned(const uint8_t *bytes, size_t size, bool is_big_endian) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return value;
}
