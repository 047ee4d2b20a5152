#include "model/sparsefeat.h"

#include "model/stream.h"

#include <stdio.h>
#include <stdlib.h>

struct sfe_engine {
    sfe_model *model;
};

struct sfe_extractor {
    sfe_stream *stream;
    bool has_failed;
    sfe_error error, warning;
    sfe_phone phone;
};

sfe_engine *sfe_engine_open(const char *model, char *error, size_t error_size) {
    sfe_error cause;
    sfe_engine *engine = sfe_allocated(malloc(sizeof *engine), &cause);
    if (engine)
        engine->model = sfe_model_load(model, &cause);
    if (engine && engine->model)
        return engine;
    free(engine);
    snprintf(error, error_size, "%s", cause.text);
    return NULL;
}

void sfe_engine_close(sfe_engine *engine) {
    if (engine)
        sfe_model_free(engine->model);
    free(engine);
}

const char *sfe_engine_model_id(const sfe_engine *engine) {
    return engine->model->id;
}

uint32_t sfe_engine_rate(const sfe_engine *engine) {
    return (uint32_t)engine->model->frontend.rate;
}

uint32_t sfe_engine_frame_length(const sfe_engine *engine) {
    return (uint32_t)engine->model->frontend.frame_length;
}

uint32_t sfe_engine_frame_shift(const sfe_engine *engine) {
    return (uint32_t)engine->model->frontend.frame_shift;
}

const char *sfe_engine_phone_name(const sfe_engine *engine, size_t index) {
    return index < engine->model->head.phones ? engine->model->head.names[index] : NULL;
}

static sfe_stream *open_stream(const sfe_model *model, const char *const *settings,
                               sfe_error *error) {
    sfe_options options = sfe_options_defaults();
    for (; settings && *settings; settings++)
        if (!sfe_options_set(&options, *settings, error))
            return NULL;
    return sfe_stream_new(model, &options, error);
}

sfe_extractor *sfe_extractor_open(const sfe_engine *engine, const char *const *options, char *error,
                                  size_t error_size) {
    sfe_error cause;
    sfe_extractor *extractor = sfe_allocated(calloc(1, sizeof *extractor), &cause);
    if (extractor)
        extractor->stream = open_stream(engine->model, options, &cause);
    if (extractor && extractor->stream)
        return extractor;
    free(extractor);
    snprintf(error, error_size, "%s", cause.text);
    return NULL;
}

void sfe_extractor_close(sfe_extractor *extractor) {
    if (extractor)
        sfe_stream_free(extractor->stream);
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

int sfe_extractor_pull(sfe_extractor *extractor, float *frames, size_t room, size_t *count) {
    *count = 0;
    if (extractor->has_failed)
        return -1;
    return status_of(extractor,
                     sfe_stream_pull(extractor->stream, frames, room, count, &extractor->error));
}

const sfe_phone *sfe_extractor_phone(sfe_extractor *extractor) {
    sfe_recognised next;
    if (extractor->has_failed || !sfe_stream_phone(extractor->stream, &next))
        return NULL;
    extractor->phone = (sfe_phone){.start = next.time.start,
                                   .end = next.time.end,
                                   .name = next.name,
                                   .confidence = next.confidence};
    return &extractor->phone;
}

const char *sfe_extractor_error(const sfe_extractor *extractor) {
    return extractor->has_failed ? extractor->error.text : NULL;
}

const char *sfe_extractor_warning(sfe_extractor *extractor) {
    const bool has_one =
        !extractor->has_failed && sfe_stream_warning(extractor->stream, &extractor->warning);
    return has_one ? extractor->warning.text : NULL;
}
