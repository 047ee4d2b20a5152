#include "model/corpus/extract.h"

#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>

/* Each block of rows should still be in the cache when the sink takes it. */
enum { READ_BYTES = 61440, BLOCK_BYTES = 96 * 2048, WAIT_MS = 500 };

typedef struct {
    const char *name;
    const sfe_monitor *monitor;
    sfe_extract_sinks sinks;
    bool sink_failed;
    sfe_source *source;
    sfe_stream *stream;
    float *rows;
    size_t room; /* in rows */
} extract_job;

static void forward_warning(const extract_job *job, sfe_error *warning) {
    sfe_error_locate(warning, "%s", job->name);
    sfe_monitor_warn(job->monitor, warning);
}

static bool deliver(const extract_job *job, size_t count, sfe_error *error) {
    const sfe_sink rows = job->sinks.rows;
    const sfe_phone_sink phones = job->sinks.phones;
    const size_t width = sfe_stream_width(job->stream);
    if (width && !rows.take(rows.user, job->rows, count, width, error))
        return false;
    for (sfe_recognised phone; phones.take && sfe_stream_phone(job->stream, &phone);)
        if (!phones.take(phones.user, &phone, error))
            return false;
    return true;
}

static bool drain(extract_job *job, sfe_error *error) {
    for (size_t count = job->room; count == job->room;) {
        sfe_error warning;
        if (!sfe_stream_pull(job->stream, job->rows, job->room, &count, error))
            return false;
        if (sfe_stream_warning(job->stream, &warning))
            forward_warning(job, &warning);
        job->sink_failed = !deliver(job, count, error);
        if (job->sink_failed)
            return false;
    }
    return true;
}

/* The timeout covers a signal that lands just before the wait, which would not interrupt it. */
static bool wait_for_audio(const extract_job *job) {
    struct pollfd input = {.fd = sfe_source_descriptor(job->source), .events = POLLIN};
    return input.fd < 0 || poll(&input, 1, WAIT_MS) > 0;
}

static bool read_audio(const extract_job *job, uint8_t bytes[READ_BYTES], size_t *size,
                       sfe_error *error) {
    const sfe_monitor *monitor = job->monitor;
    *size = 0;
    do {
        if (!sfe_monitor_check_cancel(monitor, error))
            return false;
        if (sfe_monitor_ends_audio(monitor))
            return true;
    } while (!wait_for_audio(job));
    if (sfe_source_read(job->source, bytes, READ_BYTES, size, error))
        return true;
    return error->code == SFE_E_STOPPED && sfe_monitor_ends_audio(monitor);
}

static bool run(extract_job *job, sfe_error *error) {
    alignas(float) uint8_t bytes[READ_BYTES];
    for (size_t size = 1; size > 0;) {
        if (!read_audio(job, bytes, &size, error))
            return false;
        if (job->sinks.hash)
            sha256_update(job->sinks.hash, size, bytes);
        const bool taken = size ? sfe_stream_push(job->stream, bytes, size, error)
                                : sfe_stream_finish(job->stream, error);
        if (!taken || !drain(job, error))
            return false;
    }
    sfe_error warning;
    if (sfe_source_warning(job->source, &warning))
        forward_warning(job, &warning);
    return true;
}

static bool begin(extract_job *job, const sfe_model *model, sfe_options options,
                  const sfe_utterance *utterance, sfe_error *error) {
    job->source = sfe_utterance_open(utterance, options.audio.raw.encoding != 0, error);
    if (!job->source)
        return false;
    sfe_source_raw_format(job->source, &options.audio.raw);
    if (utterance->channel_from_1)
        options.audio.channel = utterance->channel_from_1 - 1;
    if (job->sinks.hash) {
        sha256_init(job->sinks.hash);
        sha256_update(job->sinks.hash, sizeof options.audio.channel,
                      (uint8_t *)&options.audio.channel);
    }
    job->stream = sfe_stream_new(model, &options, error);
    if (!job->stream)
        return false;
    job->room = BLOCK_BYTES / sizeof(float) / sfe_max(sfe_stream_width(job->stream), 1);
    job->rows = sfe_allocate_lines(BLOCK_BYTES, error);
    return job->rows != NULL;
}

bool sfe_extract(const sfe_model *model, const sfe_options *options, const sfe_utterance *utterance,
                 sfe_extract_sinks sinks, const sfe_monitor *monitor, sfe_error *error) {
    extract_job job = {.name = sfe_utterance_name(utterance), .monitor = monitor, .sinks = sinks};
    const bool ok = begin(&job, model, *options, utterance, error) && run(&job, error);
    if (!ok && !job.sink_failed && error->code != SFE_E_STOPPED)
        sfe_error_locate(error, "%s", job.name);
    free(job.rows);
    sfe_stream_free(job.stream);
    sfe_source_close(job.source);
    return ok;
}

static bool count_rows(void *total, const float *rows SFE_UNUSED, size_t count,
                       size_t width SFE_UNUSED, sfe_error *error SFE_UNUSED) {
    *(size_t *)total += count;
    return true;
}

bool sfe_count_frames(const sfe_model *model, const sfe_options *options,
                      const sfe_utterance *utterance, size_t *frames, const sfe_monitor *monitor,
                      sfe_error *error) {
    const sfe_options cheapest = sfe_options_for(*options, &sfe_stage_fbank);
    const sfe_extract_sinks sinks = {.rows = {.take = count_rows, .user = frames}};
    *frames = 0;
    return sfe_extract(model, &cheapest, utterance, sinks, monitor, error);
}
