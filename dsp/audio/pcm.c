#include "dsp/audio/pcm.h"

#include "common/lock.h"
#include "common/parse.h"
#include "dsp/simd.h"

#include <limits.h>
#include <sndfile.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LITTLE(subtype) (SF_FORMAT_##subtype | SF_ENDIAN_LITTLE)
#define BIG(subtype) (SF_FORMAT_##subtype | SF_ENDIAN_BIG)

static const struct {
    const char *name;
    int encoding;
    size_t bytes;
} encodings[] = {
    {"s16le", LITTLE(PCM_16), 2}, {"s16be", BIG(PCM_16), 2},    {"s24le", LITTLE(PCM_24), 3},
    {"s24be", BIG(PCM_24), 3},    {"s32le", LITTLE(PCM_32), 4}, {"s32be", BIG(PCM_32), 4},
    {"f32le", LITTLE(FLOAT), 4},  {"f32be", BIG(FLOAT), 4},     {"f64le", LITTLE(DOUBLE), 8},
    {"f64be", BIG(DOUBLE), 8},    {"u8", LITTLE(PCM_U8), 1},    {"s8", LITTLE(PCM_S8), 1},
    {"mulaw", LITTLE(ULAW), 1},   {"alaw", LITTLE(ALAW), 1},
};

static int subtype_of(int encoding) {
    return encoding & SF_FORMAT_SUBMASK;
}

/* A run of memory, shown to libsndfile as a file. */
typedef struct {
    const uint8_t *bytes;
    sf_count_t size, at;
    sf_count_t stated_length;
} view;

struct sfe_pcm {
    SNDFILE *file; /* NULL for s16le, which we convert faster, and in less memory */
    view view;
    size_t stride;
};

static sf_count_t view_length(void *user) {
    return ((view *)user)->stated_length;
}

static sf_count_t view_tell(void *user) {
    return ((view *)user)->at;
}

static sf_count_t view_seek(sf_count_t offset, int whence, void *user) {
    view *v = user;
    const sf_count_t bases[] = {[SEEK_SET] = 0, [SEEK_CUR] = v->at, [SEEK_END] = v->size};
    const sf_count_t base = bases[whence], room = v->size - base;
    if (offset > room)
        offset = room;
    v->at = offset < -base ? 0 : base + offset;
    return v->at;
}

static sf_count_t view_read(void *to, sf_count_t count, void *user) {
    view *v = user;
    if (count > v->size - v->at)
        count = v->size - v->at;
    if (count <= 0)
        return 0;
    memcpy(to, v->bytes + v->at, (size_t)count);
    v->at += count;
    return count;
}

static SNDFILE *open_view(view *v, SF_INFO *info, sfe_error *error) {
    SF_VIRTUAL_IO io = {
        .get_filelen = view_length, .seek = view_seek, .read = view_read, .tell = view_tell};
    sfe_lock();
    SNDFILE *file = sf_open_virtual(&io, SFM_READ, info, v);
    if (!file)
        sfe_error_set(error, SFE_E_AUDIO, "unusable audio header: %s", sf_strerror(NULL));
    sfe_unlock();
    return file;
}

bool sfe_pcm_parse(const char *text, sfe_pcm_format *format, sfe_error *error) {
    char name[16], rate_text[16], channels_text[16], rest;
    if (sscanf(text, "%15[^:]:%15[^:]:%15[^:]%c", name, rate_text, channels_text, &rest) != 3)
        return sfe_fail(error, SFE_E_OPTION,
                        "a raw format is ENCODING:RATE:CHANNELS, such as s16le:16000:1, not '%s'",
                        text);
    const char *names[SFE_COUNT(encodings) + 1] = {0};
    for (size_t i = 0; i < SFE_COUNT(encodings); i++)
        names[i] = encodings[i].name;
    long rate, channels;
    int index = sfe_parse_choice("encoding", name, names, error);
    if (index < 0)
        return false;
    if (!sfe_parse_integer("the sample rate", rate_text, 1, INT_MAX, &rate, error))
        return false;
    if (!sfe_parse_integer("the channel count", channels_text, 1, INT_MAX, &channels, error))
        return false;
    *format = (sfe_pcm_format){
        .encoding = encodings[index].encoding, .rate = (int)rate, .channels = (int)channels};
    return true;
}

void sfe_pcm_describe(const sfe_pcm_format *format, char *text, size_t size) {
    for (size_t i = 0; i < SFE_COUNT(encodings); i++) {
        const bool is_one_byte = encodings[i].bytes == 1;
        const bool has_order = is_one_byte || encodings[i].encoding == format->encoding;
        if (has_order && subtype_of(encodings[i].encoding) == subtype_of(format->encoding))
            snprintf(text, size, "%s:%d:%d", encodings[i].name, format->rate, format->channels);
    }
}

bool sfe_pcm_from_header(const void *header, size_t size, sfe_pcm_format *format,
                         sfe_error *error) {
    /* The length must be the true one, or libsndfile can spin looking for more chunks. */
    view v = {.bytes = header, .size = (sf_count_t)size, .stated_length = (sf_count_t)size};
    SF_INFO info = {0};
    SNDFILE *file = open_view(&v, &info, error);
    if (!file)
        return false;
    sf_close(file);
    int order =
        (info.format & SF_FORMAT_ENDMASK) == SF_ENDIAN_BIG ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE;
    *format = (sfe_pcm_format){.encoding = (info.format & SF_FORMAT_SUBMASK) | order,
                               .rate = info.samplerate,
                               .channels = info.channels};
    if (sfe_pcm_stride(format) == 0)
        return sfe_fail(error, SFE_E_CODEC,
                        "compressed audio cannot be streamed; convert it to PCM");
    return true;
}

size_t sfe_pcm_stride(const sfe_pcm_format *format) {
    for (size_t i = 0; i < SFE_COUNT(encodings); i++)
        if (subtype_of(encodings[i].encoding) == subtype_of(format->encoding))
            return encodings[i].bytes * (size_t)format->channels;
    return 0;
}

bool sfe_pcm_is_float(const sfe_pcm_format *format) {
    const int subtype = subtype_of(format->encoding);
    return subtype == SF_FORMAT_FLOAT || subtype == SF_FORMAT_DOUBLE;
}

sfe_pcm *sfe_pcm_open(const sfe_pcm_format *format, sfe_error *error) {
    sfe_pcm *pcm = sfe_allocated(calloc(1, sizeof *pcm), error);
    if (!pcm)
        return NULL;
    /* libsndfile sees a headerless file that never ends. Opening it reads nothing. */
    SF_INFO info = {.format = SF_FORMAT_RAW | format->encoding,
                    .samplerate = format->rate,
                    .channels = format->channels};
    pcm->view.stated_length = INT64_MAX;
    pcm->stride = sfe_pcm_stride(format);
    if (format->encoding == LITTLE(PCM_16))
        return pcm;
    pcm->file = open_view(&pcm->view, &info, error);
    if (pcm->file)
        return pcm;
    free(pcm);
    return NULL;
}

void sfe_pcm_close(sfe_pcm *pcm) {
    if (pcm && pcm->file)
        sf_close(pcm->file);
    free(pcm);
}

SFE_VECTORISED static void convert_s16le(const uint8_t *restrict bytes, size_t count,
                                         float *restrict samples) {
    for (size_t i = 0; i < count; i++) {
        int16_t value;
        memcpy(&value, bytes + i * sizeof value, sizeof value);
        samples[i] = (float)value / 32768;
    }
}

void sfe_pcm_convert(sfe_pcm *pcm, const void *bytes, size_t count, float *samples) {
    if (!pcm->file) {
        convert_s16le(bytes, count * pcm->stride / sizeof(int16_t), samples);
        return;
    }
    pcm->view.bytes = bytes;
    pcm->view.size = (sf_count_t)(count * pcm->stride);
    pcm->view.at = 0;
    sf_readf_float(pcm->file, samples, (sf_count_t)count);
}
