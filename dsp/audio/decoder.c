#include "dsp/audio/decoder.h"

#include "dsp/audio/trailer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 2 * SFE_MAX_CHANNELS };
/* Stray bytes are counted to the end, but live audio may have none. */
enum { MAX_STRAY_SECONDS = 10 };

/* Mixes overshoot 1.0 by a few decibels; integers stored as floats overshoot by far more. */
static const float loudest = 16;
/* Anything under this, which is 240 dB down, would only make slow denormal numbers. */
static const float quietest = 1e-12f;

struct sfe_decoder {
    sfe_audio_options options;
    sfe_audio_header header;
    sfe_buffer input;
    sfe_pcm *pcm; /* NULL until the format is known */
    sfe_downmix *downmix;
    size_t stride;
    uint64_t bytes_received; /* of samples, so without the header */
    uint64_t position;       /* samples decoded */
    sfe_trailer trailer;
    bool is_start_known, is_finished;
};

sfe_audio_options sfe_audio_defaults(void) {
    return (sfe_audio_options){.channel = SFE_ALL_CHANNELS,
                               .max_rate = SFE_MAX_RATE,
                               .max_channels = SFE_MAX_CHANNELS,
                               .max_header_bytes = UINT32_MAX};
}

static bool begin_samples(sfe_decoder *decoder, sfe_error *error) {
    const sfe_pcm_format *format = &decoder->header.format;
    const sfe_audio_options *options = &decoder->options;
    if (format->rate < SFE_MIN_RATE || format->rate > options->max_rate)
        return sfe_fail(error, SFE_E_LIMIT, "%d Hz is outside the sample rate limits, %d to %d Hz",
                        format->rate, SFE_MIN_RATE, options->max_rate);
    if (format->channels > options->max_channels)
        return sfe_fail(error, SFE_E_LIMIT, "%d channels are over the channel limit of %d",
                        format->channels, options->max_channels);
    if (options->channel >= format->channels)
        return sfe_fail(error, SFE_E_OPTION,
                        "there is no channel %ld: the audio has %d, numbered from 0",
                        options->channel, format->channels);
    decoder->stride = sfe_pcm_stride(format);
    decoder->downmix =
        sfe_downmix_open((size_t)format->channels, options->channel, format->rate, error);
    if (!decoder->downmix)
        return false;
    decoder->pcm = sfe_pcm_open(format, error);
    return decoder->pcm != NULL;
}

sfe_decoder *sfe_decoder_open(const sfe_audio_options *options, sfe_error *error) {
    sfe_decoder *decoder = sfe_allocated(calloc(1, sizeof *decoder), error);
    if (!decoder)
        return NULL;
    decoder->options = *options;
    if (!options->raw.encoding)
        return decoder;
    decoder->header.format = options->raw;
    if (begin_samples(decoder, error))
        return decoder;
    sfe_decoder_close(decoder);
    return NULL;
}

void sfe_decoder_close(sfe_decoder *decoder) {
    if (!decoder)
        return;
    sfe_pcm_close(decoder->pcm);
    free(decoder->downmix);
    sfe_buffer_free(&decoder->input);
    free(decoder);
}

static bool check_header_agrees(const sfe_decoder *decoder, sfe_error *error) {
    char declared[SFE_PCM_NAME_SIZE], found[SFE_PCM_NAME_SIZE];
    sfe_pcm_describe(&decoder->options.raw, declared, sizeof declared);
    sfe_pcm_describe(&decoder->header.format, found, sizeof found);
    if (strcmp(declared, found) != 0)
        return sfe_fail(error, SFE_E_AUDIO,
                        "it is declared raw, as %s, but has a header that says %s; leave --raw out",
                        declared, found);
    return true;
}

/* Audio that is declared raw is read as such, unless it starts with a magic number. */
static bool find_samples(sfe_decoder *decoder, sfe_error *error) {
    sfe_audio_header *header = &decoder->header;
    const bool is_declared = decoder->options.raw.encoding != 0;
    if (is_declared && !decoder->is_start_known) {
        const bool has_start = sfe_buffer_size(&decoder->input) >= SFE_MAGIC_BYTES;
        if (!has_start && !decoder->is_finished)
            return true;
        decoder->is_start_known = true;
        header->complete = !has_start || !sfe_audio_format_of(sfe_buffer_data(&decoder->input));
        header->data_bytes = SFE_LENGTH_UNKNOWN;
    }
    if (!sfe_audio_header_parse(header, &decoder->input, decoder->options.max_header_bytes, error))
        return false;
    if (!header->complete)
        return true;
    return is_declared ? check_header_agrees(decoder, error) : begin_samples(decoder, error);
}

static bool check_trailer(const sfe_decoder *decoder, sfe_error *error) {
    const uint64_t stray = sfe_trailer_stray_bytes(&decoder->trailer);
    const double byte_rate = sfe_decoder_byte_rate(decoder);
    const bool is_long =
        decoder->trailer.is_astray && (double)stray > MAX_STRAY_SECONDS * byte_rate;
    if (decoder->is_finished)
        return sfe_check_stray_bytes(stray, byte_rate, error);
    if (is_long && !sfe_check_stray_bytes(stray, byte_rate, error))
        return sfe_fail_at(error, "so far");
    return true;
}

bool sfe_decoder_push(sfe_decoder *decoder, const void *bytes, size_t size, sfe_error *error) {
    const sfe_audio_header *header = &decoder->header;
    sfe_buffer *input = &decoder->input;
    if (!sfe_buffer_append(input, bytes, size, error))
        return false;
    if (!header->complete) {
        if (!find_samples(decoder, error))
            return false;
        if (!header->complete)
            return true;
        size = sfe_buffer_size(input);
        decoder->trailer.is_big_endian = header->big_endian;
    }
    const size_t audio = sfe_min(size, header->data_bytes - decoder->bytes_received);
    decoder->bytes_received += audio;
    input->tail -= size - audio;
    if (audio < size)
        sfe_trailer_push(&decoder->trailer, input->bytes + input->tail, size - audio);
    return check_trailer(decoder, error);
}

bool sfe_decoder_finish(sfe_decoder *decoder, sfe_error *warning, sfe_error *error) {
    const sfe_audio_header *header = &decoder->header;
    decoder->is_finished = true;
    if (!sfe_decoder_push(decoder, NULL, 0, error))
        return false;
    if (!header->complete)
        return sfe_audio_header_fail_at_end(header, &decoder->input, error);
    if (header->data_bytes != SFE_LENGTH_UNKNOWN && decoder->bytes_received < header->data_bytes)
        sfe_error_set(
            warning, SFE_W_TRUNCATED,
            "truncated: the header promises %" PRIu64 " samples, and %" PRIu64 " are there",
            header->data_bytes / decoder->stride, decoder->bytes_received / decoder->stride);
    else if (decoder->options.raw.encoding && decoder->bytes_received % decoder->stride)
        sfe_error_set(warning, SFE_W_TRUNCATED,
                      "truncated in the middle of a sample; is the raw format right?");
    return true;
}

int sfe_decoder_rate(const sfe_decoder *decoder) {
    if (decoder->options.raw.encoding)
        return decoder->options.raw.rate;
    return decoder->pcm ? decoder->header.format.rate : 0;
}

double sfe_decoder_byte_rate(const sfe_decoder *decoder) {
    return (double)decoder->stride * sfe_decoder_rate(decoder);
}

static bool check_floats(const sfe_decoder *decoder, float *block, size_t count, sfe_error *error) {
    const sfe_pcm_format *format = &decoder->header.format;
    for (size_t i = 0; i < count * (size_t)format->channels; i++) {
        const float magnitude = fabsf(block[i]);
        if (magnitude <= loudest) {
            block[i] = magnitude < quietest ? 0 : block[i];
            continue;
        }
        const uint64_t at = decoder->position + i / (size_t)format->channels;
        const double seconds = (double)at / format->rate;
        if (!isfinite(magnitude))
            return sfe_fail(error, SFE_E_AUDIO, "sample %" PRIu64 " (at %.3f s) is %s", at, seconds,
                            isnan(magnitude) ? "NaN" : "infinite");
        return sfe_fail(error, SFE_E_AUDIO,
                        "sample %" PRIu64 " (at %.3f s) is %g, far outside the range -1 to 1 of "
                        "float audio; if it is at 16-bit scale, divide it by 32768",
                        at, seconds, block[i]);
    }
    return true;
}

bool sfe_decoder_read(sfe_decoder *decoder, float *samples, size_t room, size_t *count,
                      sfe_error *error) {
    *count = 0;
    if (!decoder->header.complete)
        return true;
    if (sfe_buffer_size(&decoder->input) < decoder->stride) {
        sfe_buffer_trim(&decoder->input);
        return !decoder->is_finished || sfe_downmix_finish(decoder->downmix, error);
    }
    const size_t channels = (size_t)decoder->header.format.channels;
    const size_t held = sfe_buffer_size(&decoder->input) / decoder->stride;
    const size_t n = sfe_min(sfe_min(room, held), BLOCK / channels);
    float block[BLOCK];
    sfe_pcm_convert(decoder->pcm, sfe_buffer_data(&decoder->input), n, block);
    sfe_buffer_drop(&decoder->input, n * decoder->stride);
    if (sfe_pcm_is_float(&decoder->header.format) && !check_floats(decoder, block, n, error))
        return false;
    if (!sfe_downmix_run(decoder->downmix, block, n, samples, error))
        return false;
    decoder->position += n;
    *count = n;
    return true;
}
