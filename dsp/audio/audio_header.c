#include "dsp/audio/audio_header.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_HEAD = 8,
    MAX_KEPT_CHUNK = 1024,
    SPHERE_PREFIX = 16,
    MAX_SPHERE_HEADER = 65536,
};

/* Writers that cannot seek leave 0, or a length from here up. */
static const uint32_t placeholder_length = 0x7FFF0000;

typedef enum { FAILED, WAITING, ADVANCED } progress;

#define refuse(...) (sfe_error_set(__VA_ARGS__), FAILED)

static bool starts_with(const uint8_t *bytes, const char *tag) {
    return memcmp(bytes, tag, strlen(tag)) == 0;
}

static uint64_t read_number(const sfe_audio_header *header, const uint8_t *bytes, size_t size) {
    return sfe_read_unsigned(bytes, size, header->big_endian);
}

static void write_length(const sfe_audio_header *header, uint8_t *bytes, size_t value) {
    for (size_t i = 0; i < 4; i++)
        bytes[header->big_endian ? 3 - i : i] = (uint8_t)(value >> (8 * i));
}

static progress consume(sfe_audio_header *header, sfe_buffer *input, size_t size) {
    sfe_buffer_drop(input, size);
    header->consumed += size;
    return ADVANCED;
}

static progress refuse_size(uint64_t max_bytes, sfe_error *error) {
    return refuse(error, SFE_E_LIMIT,
                  "the audio header is over the header size limit of %" PRIu64 " bytes", max_bytes);
}

static progress refuse_format(const sfe_audio_header *header, const sfe_buffer *input,
                              sfe_error *error) {
    const uint8_t *start = sfe_buffer_data(input);
    const sfe_audio_format *format = sfe_audio_format_of(start);
    const bool follows_tag = header->consumed > 0;
    const bool needs_file = format ? format->reader != SFE_STREAMS : follows_tag;
    if (needs_file)
        return refuse(error, SFE_E_CODEC,
                      "%s cannot be streamed as bytes; give the file's path to the sparsefeat "
                      "command, or pipe it through `ffmpeg -i - -f wav -`",
                      format ? format->name : "MP3");
    sfe_explain_not_audio(start, sfe_buffer_size(input), SFE_E_CODEC, error);
    if (sfe_is_mpeg_sync(start))
        sfe_text_append(error->text, sizeof error->text, "; an MP3 is read only from its path");
    return FAILED;
}

/* libsndfile looks only at the first 1,024 bytes, so it gets just the fields that it needs. */
static bool read_sphere_format(sfe_audio_header *header, const uint8_t *bytes, size_t size,
                               sfe_error *error) {
    char fields[1024] = "NIST_1A\n   1024\n";
    for (size_t at = SPHERE_PREFIX, length; at < size; at += length) {
        const uint8_t *line = bytes + at, *end = memchr(line, '\n', size - at);
        length = end ? (size_t)(end + 1 - line) : size - at;
        if (length > 8 && starts_with(line, "end_head"))
            break;
        if (length > 8 && (starts_with(line, "sample_") || starts_with(line, "channel")))
            sfe_text_append(fields, sizeof fields, "%.*s", (int)length, line);
    }
    sfe_text_append(fields, sizeof fields, "end_head\n");
    return sfe_pcm_from_header(fields, sizeof fields, &header->format, error);
}

static uint64_t sphere_sample_count(const uint8_t *bytes, size_t size) {
    static const char field[] = "\nsample_count -i ";
    const uint8_t *at = memmem(bytes, size, field, strlen(field));
    uint64_t count = 0;
    if (at)
        for (at += strlen(field); at < bytes + size && isdigit(*at) && count < 1ULL << 40; at++)
            count = count * 10 + (uint64_t)(*at - '0');
    return count;
}

static progress parse_sphere(sfe_audio_header *header, sfe_buffer *input, uint64_t max_bytes,
                             sfe_error *error) {
    const uint8_t *bytes = sfe_buffer_data(input);
    if (sfe_buffer_size(input) < SPHERE_PREFIX)
        return WAITING;
    char second_line[9] = "";
    memcpy(second_line, bytes + 8, 8);
    size_t size = strtoul(second_line, NULL, 10);
    if (size < 1024 || size > MAX_SPHERE_HEADER)
        return refuse(error, SFE_E_AUDIO, "damaged SPHERE header: its size is not from 1024 to %d",
                      MAX_SPHERE_HEADER);
    if (size > max_bytes)
        return refuse_size(max_bytes, error);
    if (sfe_buffer_size(input) < size)
        return WAITING;
    if (memmem(bytes, size, "embedded-shorten", 16))
        return refuse(error, SFE_E_AUDIO,
                      "SPHERE compressed with shorten; convert it with `sph2pipe -f wav`");
    if (!read_sphere_format(header, bytes, size, error))
        return FAILED;
    uint64_t count = sphere_sample_count(bytes, size);
    header->data_bytes = count ? count * sfe_pcm_stride(&header->format) : SFE_LENGTH_UNKNOWN;
    header->complete = true;
    return consume(header, input, size);
}

static progress parse_magic(sfe_audio_header *header, sfe_buffer *input, uint64_t max_bytes,
                            sfe_error *error) {
    const uint8_t *bytes = sfe_buffer_data(input);
    if (sfe_buffer_size(input) < SFE_MAGIC_BYTES)
        return WAITING;
    if (starts_with(bytes, "NIST_1A"))
        return parse_sphere(header, input, max_bytes, error);
    header->to_skip = sfe_id3_size(bytes);
    if (header->consumed + header->to_skip > max_bytes)
        return refuse_size(max_bytes, error);
    if (header->to_skip)
        return ADVANCED;
    if (!sfe_audio_format_of(bytes) || !starts_with(bytes + 8, "WAVE"))
        return refuse_format(header, input, error);
    header->big_endian = starts_with(bytes, "RIFX");
    header->rf64 = starts_with(bytes + 2, "64");
    header->in_riff = true;
    return consume(header, input, SFE_MAGIC_BYTES);
}

static const char *codec_name(unsigned tag) {
    static const struct {
        unsigned tag;
        const char *name;
    } codecs[] = {
        {0x02, "MS ADPCM"}, {0x11, "IMA ADPCM"}, {0x14, "G.723"},   {0x22, "TrueSpeech"},
        {0x31, "GSM 6.10"}, {0x40, "G.721"},     {0x42, "G.723.1"}, {0x45, "G.726"},
        {0x50, "MP2"},      {0x55, "MP3"},       {0x64, "G.726"},   {0x65, "G.722"},
        {0x83, "G.729"},    {0xFF, "AAC"},       {0x161, "WMA"},    {0x28F, "G.722"},
        {0x2000, "AC-3"},
    };
    for (size_t i = 0; i < SFE_COUNT(codecs); i++)
        if (codecs[i].tag == tag)
            return codecs[i].name;
    return "an unknown codec";
}

/* arecord's S24_LE puts 3 bytes in 4, and nothing in a header says at which end. */
static bool check_block_size(const sfe_audio_header *header, const uint8_t *chunk,
                             sfe_error *error) {
    const uint64_t byte_rate = read_number(header, chunk + 8, 4);
    const uint64_t block = read_number(header, chunk + 12, 2);
    const uint64_t stride = sfe_pcm_stride(&header->format);
    if (block > stride && byte_rate == block * (uint64_t)header->format.rate)
        return sfe_fail(error, SFE_E_AUDIO,
                        "the WAV's block size is %" PRIu64 " bytes, where its samples fill %" PRIu64
                        "; record as S16_LE, S24_3LE or S32_LE",
                        block, stride);
    return true;
}

/* Lets libsndfile judge the format chunk, inside the smallest file that can hold it. */
static bool read_format(sfe_audio_header *header, const uint8_t *chunk, size_t size,
                        sfe_error *error) {
    enum { PCM = 1, FLOAT = 3, ALAW = 6, MULAW = 7, EXTENSIBLE = 0xFFFE, MIN_SIZE = 16 };
    if (size < MIN_SIZE)
        return sfe_fail(error, SFE_E_AUDIO, "damaged WAV header: the fmt chunk is too short");
    unsigned tag = (unsigned)read_number(header, chunk, 2);
    if (tag != PCM && tag != FLOAT && tag != ALAW && tag != MULAW && tag != EXTENSIBLE) {
        header->codec = codec_name(tag);
        return sfe_fail(error, SFE_E_CODEC,
                        "WAV compressed with %s (format 0x%04X) cannot be streamed as bytes; give "
                        "the file's path to the sparsefeat command",
                        header->codec, tag);
    }
    uint8_t file[SFE_MAGIC_BYTES + 2 * CHUNK_HEAD + MAX_KEPT_CHUNK] = "RIFF....WAVEfmt ";
    const size_t padded = size + size % 2, data_at = SFE_MAGIC_BYTES + CHUNK_HEAD + padded;
    file[3] = header->big_endian ? 'X' : 'F';
    write_length(header, file + 4, data_at);
    write_length(header, file + SFE_MAGIC_BYTES + 4, padded);
    memcpy(file + SFE_MAGIC_BYTES + CHUNK_HEAD, chunk, size);
    memcpy(file + data_at, "data", sizeof "data");
    if (!sfe_pcm_from_header(file, data_at + CHUNK_HEAD, &header->format, error))
        return false;
    return check_block_size(header, chunk, error);
}

static progress begin_data(sfe_audio_header *header, sfe_buffer *input, uint64_t size,
                           sfe_error *error) {
    if (!header->format.encoding)
        return refuse(error, SFE_E_AUDIO, "damaged WAV header: no fmt chunk before the audio");
    if (size >= placeholder_length)
        size = header->rf64 ? header->ds64_bytes : 0;
    header->data_bytes = size ? size : SFE_LENGTH_UNKNOWN;
    header->complete = true;
    return consume(header, input, CHUNK_HEAD);
}

static bool is_common_tag(const uint8_t *bytes) {
    static const char *const tags[] = {"data", "fmt ", "LIST", "fact", "JUNK", "bext", "id3 "};
    for (size_t i = 0; i < SFE_COUNT(tags); i++)
        if (starts_with(bytes, tags[i]))
            return true;
    return false;
}

static progress parse_chunk(sfe_audio_header *header, sfe_buffer *input, uint64_t max_bytes,
                            sfe_error *error) {
    const uint8_t *bytes = sfe_buffer_data(input);
    const size_t held = sfe_buffer_size(input);
    if (held < CHUNK_HEAD)
        return WAITING;
    if (header->pad_due) { /* Some writers forget the pad byte after an odd chunk. */
        header->pad_due = false;
        return consume(header, input, is_common_tag(bytes) ? 0 : 1);
    }
    for (size_t i = 0; i < 4; i++)
        if (bytes[i] < ' ' || bytes[i] > '~')
            return refuse(error, SFE_E_AUDIO,
                          "damaged WAV header: no chunk starts at byte %" PRIu64
                          " (a wrong chunk size, or a missing pad byte)",
                          header->consumed);

    const uint64_t size = read_number(header, bytes + 4, 4);
    if (starts_with(bytes, "data"))
        return begin_data(header, input, size, error);
    if (header->consumed + CHUNK_HEAD + size > max_bytes)
        return refuse_size(max_bytes, error);
    if (starts_with(bytes, "fmt ") || starts_with(bytes, "ds64")) {
        if (size > MAX_KEPT_CHUNK)
            return refuse(error, SFE_E_AUDIO, "damaged WAV header: the %.4s chunk is too long",
                          bytes);
        if (held < CHUNK_HEAD + size)
            return WAITING;
        if (bytes[0] == 'f' && !read_format(header, bytes + CHUNK_HEAD, size, error))
            return FAILED;
        if (bytes[0] == 'd' && size >= 16)
            header->ds64_bytes = read_number(header, bytes + CHUNK_HEAD + 8, 8);
    }
    header->to_skip = size;
    header->pad_due = size % 2;
    return consume(header, input, CHUNK_HEAD);
}

static progress advance(sfe_audio_header *header, sfe_buffer *input, uint64_t max_bytes,
                        sfe_error *error) {
    if (header->to_skip) {
        const size_t size = sfe_min(header->to_skip, sfe_buffer_size(input));
        header->to_skip -= size;
        return size ? consume(header, input, size) : WAITING;
    }
    return header->in_riff ? parse_chunk(header, input, max_bytes, error)
                           : parse_magic(header, input, max_bytes, error);
}

bool sfe_audio_header_parse(sfe_audio_header *header, sfe_buffer *input, uint64_t max_bytes,
                            sfe_error *error) {
    progress step = ADVANCED;
    while (step == ADVANCED && !header->complete)
        step = advance(header, input, max_bytes, error);
    return step != FAILED;
}

bool sfe_audio_header_fail_at_end(const sfe_audio_header *header, const sfe_buffer *input,
                                  sfe_error *error) {
    uint64_t size = header->consumed + sfe_buffer_size(input);
    if (size == 0)
        return sfe_fail(error, SFE_E_AUDIO, "not audio: the input is empty");
    if (size < SFE_MAGIC_BYTES)
        return sfe_fail(error, SFE_E_AUDIO, "not audio: only %" PRIu64 " bytes", size);
    return sfe_fail(error, SFE_E_AUDIO, "the audio ends inside its header, after %" PRIu64 " bytes",
                    size);
}
