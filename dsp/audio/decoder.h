/* Turns audio bytes, cut anywhere, into mono samples at 16-bit scale and the audio's own rate. */
#pragma once

#include "dsp/audio/audio_header.h"
#include "dsp/audio/downmix.h"

enum {
    SFE_MIN_RATE = 4000,
    SFE_MAX_RATE = 768000,
    SFE_MAX_CHANNELS = 1024,
};

typedef struct {
    sfe_pcm_format raw; /* all zero when the audio has a header */
    long channel;       /* from 0; SFE_ALL_CHANNELS averages them */
    int max_rate;       /* Hz, up to SFE_MAX_RATE */
    int max_channels;   /* up to SFE_MAX_CHANNELS */
    uint64_t max_header_bytes;
    long strict_rate; /* 1 refuses audio that would need resampling */
} sfe_audio_options;

sfe_audio_options sfe_audio_defaults(void);

/* One thread at a time. After a failure it can only be closed. */
typedef struct sfe_decoder sfe_decoder;

sfe_decoder *sfe_decoder_open(const sfe_audio_options *options, sfe_error *error);
void sfe_decoder_close(sfe_decoder *decoder);

/* Copies the bytes; they are held until read. */
bool sfe_decoder_push(sfe_decoder *decoder, const void *bytes, size_t size, sfe_error *error);

/* Marks the end of the input. Fills in `warning` if that came too soon, and fails if audio follows
 * the length that the header states. */
bool sfe_decoder_finish(sfe_decoder *decoder, sfe_error *warning, sfe_error *error);

/* The sample rate in Hz, or 0 until the header is in. */
int sfe_decoder_rate(const sfe_decoder *decoder);

/* The bytes in a second of audio, or 0 until the header is in. */
double sfe_decoder_byte_rate(const sfe_decoder *decoder);

/* Decodes up to `room` samples. A count of 0 means that more bytes are needed. */
bool sfe_decoder_read(sfe_decoder *decoder, float *samples, size_t room, size_t *count,
                      sfe_error *error);
