#include "model/stream/sparsefeat.h"

#include "dsp/audio/source.h"
#include "model/stream/stream.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

/* An engine is a model under its public name, so a pointer to one is a pointer to the other. */
struct sfe_engine {
    sfe_model model;
};

struct sfe_extractor {
    sfe_stream *stream;
    sfe_source *source; /* NULL unless it has a file that is not yet read to its end */
    bool has_failed;
    sfe_error error, warning, file_warning;
    sfe_phone phone;
    sfe_onset onset;
};

sfe_engine *sfe_engine_open(const char *model, char *error, size_t error_size) {
    sfe_error cause;
    sfe_model *loaded = sfe_model_load(model, &cause);
    if (!loaded)
        snprintf(error, error_size, "%s", cause.text);
    return (sfe_engine *)loaded;
}

void sfe_engine_close(sfe_engine *engine) {
    sfe_model_free((sfe_model *)engine);
}

const char *sfe_engine_model_id(const sfe_engine *engine) {
    return engine->model.id;
}

uint32_t sfe_engine_rate(const sfe_engine *engine) {
    return (uint32_t)engine->model.frontend.rate;
}

uint32_t sfe_engine_frame_length(const sfe_engine *engine) {
    return (uint32_t)engine->model.frontend.frame_length;
}

uint32_t sfe_engine_frame_shift(const sfe_engine *engine) {
    return (uint32_t)engine->model.frontend.frame_shift;
}

const char *sfe_engine_phone_name(const sfe_engine *engine, size_t index) {
    return index < engine->model.head.phones ? engine->model.head.names[index] : NULL;
}

static bool open_source(sfe_extractor *extractor, const char *path, sfe_options *options,
                        sfe_error *error) {
    const sfe_source_options reading = {.is_headerless = options->audio.raw.encoding != 0};
    do /* A signal that the host has handled interrupts the wait for a pipe, and means nothing. */
        extractor->source = sfe_source_open(path, reading, error);
    while (!extractor->source && error->code == SFE_E_STOPPED);
    if (!extractor->source)
        return sfe_fail_at(error, "%s", path);
    sfe_source_raw_format(extractor->source, &options->audio.raw);
    return true;
}

/* `path` may be NULL. */
static bool open_stream(sfe_extractor *extractor, const sfe_model *model, const char *path,
                        const char *const *settings, sfe_error *error) {
    sfe_options options = sfe_options_defaults();
    for (; settings && *settings; settings++)
        if (!sfe_options_set(&options, *settings, error))
            return false;
    if (path && !open_source(extractor, path, &options, error))
        return false;
    extractor->stream = sfe_stream_new(model, &options, error);
    return extractor->stream != NULL;
}

sfe_extractor *sfe_extractor_open_file(const sfe_engine *engine, const char *path,
                                       const char *const *options, char *error, size_t error_size) {
    sfe_error cause;
    sfe_extractor *extractor = sfe_allocated(calloc(1, sizeof *extractor), &cause);
    if (extractor && open_stream(extractor, &engine->model, path, options, &cause))
        return extractor;
    sfe_extractor_close(extractor);
    snprintf(error, error_size, "%s", cause.text);
    return NULL;
}

sfe_extractor *sfe_extractor_open(const sfe_engine *engine, const char *const *options, char *error,
                                  size_t error_size) {
    return sfe_extractor_open_file(engine, NULL, options, error, error_size);
}

void sfe_extractor_close(sfe_extractor *extractor) {
    if (!extractor)
        return;
    sfe_stream_free(extractor->stream);
    sfe_source_close(extractor->source);
    free(extractor);
}

size_t sfe_extractor_width(const sfe_extractor *extractor) {
    return sfe_stream_width(extractor->stream);
}

static int status_of(sfe_extractor *extractor, bool ok) {
    extractor->has_failed = !ok;
    return ok ? 0 : -1;
}

int sfe_extractor_push(sfe_extractor *extractor, const void *audio, size_t size) {
    if (extractor->has_failed)
        return -1;
    return status_of(extractor, sfe_stream_push(extractor->stream, audio, size, &extractor->error));
}

int sfe_extractor_end(sfe_extractor *extractor) {
    if (extractor->has_failed)
        return -1;
    return status_of(extractor, sfe_stream_finish(extractor->stream, &extractor->error));
}

static bool read_more(sfe_extractor *extractor, sfe_error *error) {
    alignas(float) uint8_t bytes[32768];
    size_t size;
    if (!sfe_source_read(extractor->source, bytes, sizeof bytes, &size, error))
        return error->code == SFE_E_STOPPED; /* The caller tries again. */
    if (size > 0)
        return sfe_stream_push(extractor->stream, bytes, size, error);
    sfe_source_warning(extractor->source, &extractor->file_warning);
    sfe_source_close(extractor->source);
    extractor->source = NULL;
    return sfe_stream_finish(extractor->stream, error);
}

static bool pull(sfe_extractor *extractor, float *frames, size_t room, size_t *count,
                 sfe_error *error) {
    const size_t width = sfe_stream_width(extractor->stream);
    for (size_t total = 0, more;;) {
        if (!sfe_stream_pull(extractor->stream, frames ? frames + total * width : NULL,
                             room - total, &more, error))
            return false;
        total += more;
        if (total == room || !extractor->source) {
            *count = total;
            return true;
        }
        if (!read_more(extractor, error))
            return false;
    }
}

int sfe_extractor_pull(sfe_extractor *extractor, float *frames, size_t room, size_t *count) {
    *count = 0;
    if (extractor->has_failed)
        return -1;
    return status_of(extractor, pull(extractor, frames, room, count, &extractor->error));
}

const sfe_phone *sfe_extractor_phone(sfe_extractor *extractor) {
    sfe_recognised next;
    if (extractor->has_failed || !sfe_stream_final_phone(extractor->stream, &next))
        return NULL;
    extractor->phone = (sfe_phone){.start = next.time.start,
                                   .end = next.time.end,
                                   .name = next.name,
                                   .confidence = next.confidence};
    return &extractor->phone;
}

const sfe_onset *sfe_extractor_onset(sfe_extractor *extractor) {
    sfe_recognised next;
    if (extractor->has_failed || !sfe_stream_onset(extractor->stream, &next))
        return NULL;
    extractor->onset = (sfe_onset){.start = next.time.start, .name = next.name};
    return &extractor->onset;
}

const char *sfe_extractor_error(const sfe_extractor *extractor) {
    return extractor->has_failed ? extractor->error.text : NULL;
}

const char *sfe_extractor_warning(sfe_extractor *extractor) {
    if (extractor->has_failed)
        return NULL;
    if (sfe_stream_warning(extractor->stream, &extractor->warning))
        return extractor->warning.text;
    const bool has_one = extractor->file_warning.code != SFE_OK;
    extractor->file_warning.code = SFE_OK;
    return has_one ? extractor->file_warning.text : NULL;
}
