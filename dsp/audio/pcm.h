/* Sample formats that can be cut at any byte, and their conversion to float. */
#pragma once

#include "common/error.h"

#include <stddef.h>

typedef struct {
    int encoding; /* libsndfile's subtype and byte order; 0 when the format is not known yet */
    int rate;     /* Hz */
    int channels;
} sfe_pcm_format;

/* Parses ENCODING:RATE:CHANNELS, such as "s16le:16000:1". */
bool sfe_pcm_parse(const char *text, sfe_pcm_format *format, sfe_error *error);

/* Writes the format as sfe_pcm_parse reads it. */
enum { SFE_PCM_NAME_SIZE = 48 };
void sfe_pcm_describe(const sfe_pcm_format *format, char *text, size_t size);

/* Reads the format from a whole WAV or SPHERE header. Compressed audio fails with SFE_E_CODEC. */
bool sfe_pcm_from_header(const void *header, size_t size, sfe_pcm_format *format, sfe_error *error);

/* Bytes for one sample of every channel. */
size_t sfe_pcm_stride(const sfe_pcm_format *format);

static inline double sfe_pcm_byte_rate(const sfe_pcm_format *format) {
    return (double)sfe_pcm_stride(format) * format->rate;
}

/* Whether samples can lie outside [-1, 1], or be no number at all. */
bool sfe_pcm_is_float(const sfe_pcm_format *format);

/* A converter for one format. One thread at a time. */
typedef struct sfe_pcm sfe_pcm;

sfe_pcm *sfe_pcm_open(const sfe_pcm_format *format, sfe_error *error);
void sfe_pcm_close(sfe_pcm *pcm);

/* Converts `count` samples of every channel to interleaved floats, full scale being 1. */
void sfe_pcm_convert(sfe_pcm *pcm, const void *bytes, size_t count, float *samples);
