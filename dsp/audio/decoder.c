#include "dsp/audio/decoder.h"

#include "dsp/audio/trailer.h"
#include "dsp/simd.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { BLOCK = 2 * SFE_MAX_CHANNELS };

static const float full_scale = 32768;
/* Mixes overshoot 1.0 by a few decibels; integers stored as floats overshoot by far more. */
static const float loudest = 16;
/* 240 dB down. Anything quieter would only make denormal numbers, which are slow. */
static const float quietest = 1e-12f;

struct sfe_decoder {
    sfe_audio_options options;
    sfe_audio_header header;
    sfe_buffer input;
    sfe_pcm *pcm; /* NULL until the format is known */
    size_t stride;
    uint64_t bytes_received;        /* of samples, so without the header */
    uint64_t position;              /* samples decoded */
    uint8_t magic[SFE_MAGIC_BYTES]; /* the first bytes of audio that is declared raw */
    sfe_trailer trailer;
    double channel_energy, mixed_energy; /* when channels are averaged */
    bool has_warned_of_mix, is_finished;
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
    decoder->header = (sfe_audio_header){
        .complete = true, .format = options->raw, .data_bytes = SFE_LENGTH_UNKNOWN};
    if (begin_samples(decoder, error))
        return decoder;
    sfe_decoder_close(decoder);
    return NULL;
}

void sfe_decoder_close(sfe_decoder *decoder) {
    if (!decoder)
        return;
    sfe_pcm_close(decoder->pcm);
    sfe_buffer_free(&decoder->input);
    free(decoder);
}

static void check_raw_start(sfe_decoder *decoder, const void *bytes, size_t size,
                            sfe_error *warning) {
    const size_t known = sfe_min(decoder->bytes_received, SFE_MAGIC_BYTES),
                 more = sfe_min(size, SFE_MAGIC_BYTES - known);
    if (more == 0)
        return;
    memcpy(decoder->magic + known, bytes, more);
    const char *name =
        known + more == SFE_MAGIC_BYTES ? sfe_audio_format_name(decoder->magic) : NULL;
    if (name)
        sfe_error_set(warning, SFE_W_SUSPECT,
                      "it is declared raw, but starts with a %s header, which is read as samples",
                      name);
}

bool sfe_decoder_push(sfe_decoder *decoder, const void *bytes, size_t size, sfe_error *warning,
                      sfe_error *error) {
    sfe_audio_header *header = &decoder->header;
    if (!sfe_buffer_append(&decoder->input, bytes, size, error))
        return false;
    if (decoder->options.raw.encoding)
        check_raw_start(decoder, bytes, size, warning);
    if (!header->complete) {
        if (!sfe_audio_header_parse(header, &decoder->input, decoder->options.max_header_bytes,
                                    error))
            return false;
        if (!header->complete)
            return true;
        if (!begin_samples(decoder, error))
            return false;
        size = sfe_buffer_size(&decoder->input);
    }
    size_t audio = sfe_min(size, header->data_bytes - decoder->bytes_received);
    decoder->input.tail -= size - audio;
    decoder->trailer.is_big_endian = header->big_endian;
    if (audio < size)
        sfe_trailer_push(&decoder->trailer, decoder->input.bytes + decoder->input.tail,
                         size - audio);
    decoder->bytes_received += audio;
    return true;
}

bool sfe_decoder_finish(sfe_decoder *decoder, sfe_error *warning, sfe_error *error) {
    const sfe_audio_header *header = &decoder->header;
    if (!header->complete) {
        sfe_audio_header_explain_end(header, &decoder->input, error);
        return false;
    }
    if (header->data_bytes != SFE_LENGTH_UNKNOWN && decoder->bytes_received < header->data_bytes)
        sfe_error_set(
            warning, SFE_W_TRUNCATED,
            "truncated: the header promises %" PRIu64 " samples, and %" PRIu64 " are there",
            header->data_bytes / decoder->stride, decoder->bytes_received / decoder->stride);
    else if (decoder->options.raw.encoding && decoder->bytes_received % decoder->stride)
        sfe_error_set(warning, SFE_W_TRUNCATED,
                      "truncated in the middle of a sample; is the raw format right?");
    else if (sfe_trailer_stray_bytes(&decoder->trailer) > 0)
        sfe_error_set(warning, SFE_W_SUSPECT,
                      "%" PRIu64 " bytes follow the audio that its header states, and are no "
                      "chunk; they are left unread",
                      sfe_trailer_stray_bytes(&decoder->trailer));
    decoder->is_finished = true;
    return true;
}

int sfe_decoder_rate(const sfe_decoder *decoder) {
    return decoder->pcm ? decoder->header.format.rate : 0;
}

double sfe_decoder_byte_rate(const sfe_decoder *decoder) {
    return (double)decoder->stride * sfe_decoder_rate(decoder);
}

static bool check_floats(const sfe_decoder *decoder, float *block, size_t count, sfe_error *error) {
    const sfe_pcm_format *format = &decoder->header.format;
    for (size_t i = 0; i < count * (size_t)format->channels; i++) {
        const float size = fabsf(block[i]);
        if (size <= loudest) {
            block[i] = size < quietest ? 0 : block[i];
            continue;
        }
        const uint64_t at = decoder->position + i / (size_t)format->channels;
        const double seconds = (double)at / format->rate;
        if (!isfinite(size))
            return sfe_fail(error, SFE_E_AUDIO, "sample %" PRIu64 " (at %.3f s) is %s", at, seconds,
                            isnan(size) ? "NaN" : "infinite");
        return sfe_fail(error, SFE_E_AUDIO,
                        "sample %" PRIu64 " (at %.3f s) is %g, far outside the range -1 to 1 of "
                        "float audio; if it is at 16-bit scale, divide it by 32768",
                        at, seconds, block[i]);
    }
    return true;
}

SFE_VECTORISED static void mix_down(const float *restrict block, size_t count, size_t channels,
                                    long channel, float *restrict samples) {
    if (channels == 1) {
        for (size_t i = 0; i < count; i++)
            samples[i] = block[i] * full_scale;
    } else if (channel != SFE_ALL_CHANNELS) {
        for (size_t i = 0; i < count; i++)
            samples[i] = block[i * channels + (size_t)channel] * full_scale;
    } else {
        for (size_t i = 0; i < count; i++) {
            float sum = 0;
            for (size_t c = 0; c < channels; c++)
                sum += block[i * channels + c];
            samples[i] = sum * full_scale / (float)channels;
        }
    }
}

/* Warns once, when there is enough sound or no more. Unrelated channels would keep 1 / n of their
 * energy in the average. */
static void check_mix(sfe_decoder *decoder, const float *block, const float *samples, size_t count,
                      sfe_error *warning) {
    enum { SECONDS = 5 };
    const size_t channels = (size_t)decoder->header.format.channels;
    if (channels == 1 || decoder->options.channel != SFE_ALL_CHANNELS || decoder->has_warned_of_mix)
        return;
    decoder->channel_energy += sfe_dot_floats(block, block, count * channels) / (float)channels;
    decoder->mixed_energy += sfe_dot_floats(samples, samples, count) / (full_scale * full_scale);
    const bool cancels = decoder->mixed_energy < 0.05 / (double)channels * decoder->channel_energy;
    const bool is_due = count == 0
                            ? decoder->is_finished
                            : decoder->position > SECONDS * (uint64_t)decoder->header.format.rate;
    decoder->has_warned_of_mix = is_due && cancels;
    if (decoder->has_warned_of_mix)
        sfe_error_set(warning, SFE_W_SUSPECT,
                      "the channels cancel when they are averaged; take one with --channel 0");
}

bool sfe_decoder_read(sfe_decoder *decoder, float *samples, size_t room, size_t *count,
                      sfe_error *warning, sfe_error *error) {
    *count = 0;
    if (!decoder->pcm || sfe_buffer_size(&decoder->input) < decoder->stride) {
        sfe_buffer_trim(&decoder->input);
        if (decoder->pcm)
            check_mix(decoder, samples, samples, 0, warning);
        return true;
    }
    const size_t channels = (size_t)decoder->header.format.channels;
    const size_t held = sfe_buffer_size(&decoder->input) / decoder->stride;
    const size_t n = sfe_min(sfe_min(room, held), BLOCK / channels);
    float block[BLOCK];
    sfe_pcm_convert(decoder->pcm, sfe_buffer_data(&decoder->input), n, block);
    sfe_buffer_drop(&decoder->input, n * decoder->stride);
    if (sfe_pcm_is_float(&decoder->header.format) && !check_floats(decoder, block, n, error))
        return false;
    mix_down(block, n, channels, decoder->options.channel, samples);
    decoder->position += n;
    check_mix(decoder, block, samples, n, warning);
    *count = n;
    return true;
}
