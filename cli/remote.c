#include "cli/remote.h"

#include "cli/console.h"
#include "cli/shared_options.h"
#include "dsp/audio/source.h"
#include "proto/wire.h"

#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <stdio.h>

enum { READ_BYTES = 61440, SETTING_SIZE = 128, AUDIO_WAIT_MS = 500, LAST_REPLY_WAIT_MS = 5000 };

typedef struct {
    const remote_job *job;
    const sfe_utterance *input;
    const char *name, *socket;
    sfe_source *source;
    sfe_client *client;
    sfe_segment_pool *pool;
    bool ended, done;
} exchange;

sfe_client *remote_connect(const char *path, sfe_error *error) {
    path = path ? path : sfe_client_default_socket();
    sfe_client *client = sfe_client_connect(path);
    if (!client && errno == EACCES && strcmp(path, SFE_DEFAULT_SOCKET) == 0)
        sfe_error_set(error, SFE_E_SYSTEM,
                      "%s: permission denied; join the group sparsefeat, and log in again", path);
    else if (!client && (errno == ENOENT || errno == ECONNREFUSED))
        sfe_error_set(error, SFE_E_SYSTEM,
                      "%s: no daemon is listening here (%s); start sparsefeatd, or give --socket",
                      path, strerror(errno));
    else if (!client)
        sfe_error_set_system(error, path, "connect");
    return client;
}

static bool take_frames(const exchange *x, const sfe_event *event, sfe_error *error) {
    const sfe_sink sink = x->pool ? sfe_segment_pool_sink(x->pool) : x->job->sink;
    return sink.take(sink.user, event->frames, event->count, event->width, error);
}

static bool take_description(exchange *x, const sfe_event *event, sfe_error *error) {
    const remote_job *job = x->job;
    const sfe_frontend framing = {.rate = event->rate,
                                  .frame_length = event->frame_length,
                                  .frame_shift = event->frame_shift};
    if (job->row_seconds)
        *job->row_seconds = (double)event->frame_shift / event->rate;
    if (job->labels && !x->pool) {
        x->pool = sfe_segment_pool_open(&framing, job->labels->segments, job->labels->count,
                                        job->sink, error);
        if (!x->pool)
            return false;
    }
    return event->width == 0 || take_frames(x, event, error);
}

static void warn(const exchange *x, const char *text) {
    sfe_error warning;
    sfe_error_set(&warning, SFE_W_SUSPECT, "%s: %s", x->name, text);
    sfe_monitor_warn(&console, &warning);
}

static bool take_phone(const exchange *x, const sfe_event *event, sfe_error *error) {
    const sfe_phone_sink sink = x->job->phones;
    const sfe_recognised phone = {.time = {.start = event->start, .end = event->end},
                                  .name = event->phone,
                                  .confidence = event->confidence};
    return !sink.take || sink.take(sink.user, &phone, error);
}

static bool take_event(exchange *x, const sfe_event *event, sfe_error *error) {
    const bool blames_audio = event->code == SFE_FAULT_AUDIO || event->code == SFE_FAULT_LIMIT;
    switch (event->kind) {
    case SFE_EVENT_DESCRIPTION:
        return take_description(x, event, error);
    case SFE_EVENT_FRAMES:
        return take_frames(x, event, error);
    case SFE_EVENT_PHONE:
    case SFE_EVENT_ONSET:
        return take_phone(x, event, error);
    case SFE_EVENT_WARNING:
        warn(x, event->text);
        return true;
    case SFE_EVENT_DONE:
        x->done = true;
        if (!x->pool)
            return true;
        if (!sfe_labels_check_length(x->job->labels, sfe_segment_pool_seconds(x->pool), error))
            return false;
        return sfe_segment_pool_finish(x->pool, error);
    default:
        return sfe_fail(error, SFE_E_SYSTEM, "%s: %s", blames_audio ? x->name : x->socket,
                        event->text);
    }
}

static bool end_audio(exchange *x, sfe_error *error) {
    sfe_error warning;
    if (sfe_source_warning(x->source, &warning))
        warn(x, warning.text);
    x->ended = true;
    if (sfe_client_end(x->client) != 0)
        return sfe_fail_memory(error);
    return true;
}

static bool send_audio(exchange *x, sfe_error *error) {
    alignas(float) uint8_t bytes[READ_BYTES];
    size_t size;
    if (!sfe_source_read(x->source, bytes, sizeof bytes, &size, error))
        return sfe_fail_at(error, "%s", x->name);
    const size_t chunk = x->job->chunk_bytes ? x->job->chunk_bytes : size;
    for (size_t at = 0; at < size; at += chunk)
        if (sfe_client_send(x->client, bytes + at, sfe_min(chunk, size - at)) != 0)
            return sfe_fail_memory(error);
    return size > 0 || end_audio(x, error);
}

/* Waits for either side, and reads more audio only when the last has gone out. */
static bool advance(exchange *x, sfe_error *error) {
    const int input = sfe_source_descriptor(x->source);
    const bool has_unsent = sfe_client_unsent(x->client) > 0;
    const bool wants_audio = !x->ended && !has_unsent;
    if (!sfe_monitor_check_cancel(&console, error))
        return false;
    if (!x->ended && sfe_monitor_ends_audio(&console))
        return end_audio(x, error);
    if (wants_audio && input < 0)
        return send_audio(x, error);
    struct pollfd watched[] = {
        {.fd = sfe_client_fd(x->client), .events = has_unsent ? POLLIN | POLLOUT : POLLIN},
        {.fd = wants_audio ? input : -1, .events = POLLIN}};
    /* The shorter timeout covers a signal that lands between the check above and the wait. */
    const int ready = poll(watched, 2, x->ended ? LAST_REPLY_WAIT_MS : AUDIO_WAIT_MS);
    if (ready < 0 && errno != EINTR)
        return sfe_fail_system(error, x->socket, "wait");
    if (ready == 0 && x->ended) /* A daemon that is stuck must not hold up a SIGTERM for ever. */
        return console_check_uninterrupted(error);
    return !watched[1].revents || send_audio(x, error);
}

/* Adds "name=value", written into `setting`, unless the value is NULL. */
static void add_setting(string_list *settings, char setting[static SETTING_SIZE], const char *name,
                        const char *value) {
    if (!value)
        return;
    snprintf(setting, SETTING_SIZE, "%s=%s", name, value);
    list_add(settings, setting);
}

static bool begin(exchange *x, sfe_error *error) {
    string_list settings = x->job->settings;
    const bool headerless = options_from(&settings).audio.raw.encoding != 0;
    char raw[SETTING_SIZE], channel[SETTING_SIZE], model[SETTING_SIZE], model_id[SETTING_SIZE];
    x->source = sfe_utterance_open(x->input, headerless, error);
    if (!x->source)
        return sfe_fail_at(error, "%s", x->name);
    sfe_pcm_format format = {0};
    char name[SFE_PCM_NAME_SIZE];
    sfe_source_raw_format(x->source, &format);
    sfe_pcm_describe(&format, name, sizeof name);
    add_setting(&settings, raw, "raw", format.encoding ? name : NULL);
    add_setting(&settings, model, "model", x->job->model);
    add_setting(&settings, model_id, "model-id", x->job->model_id);
    if (x->input->channel_from_1) {
        snprintf(channel, sizeof channel, "channel=%d", x->input->channel_from_1 - 1);
        list_add(&settings, channel);
    }
    if (x->job->phones.take)
        list_add(&settings, x->job->wants_onsets ? "stage=onsets" : "stage=phones");
    x->client = remote_connect(x->socket, error);
    if (!x->client)
        return false;
    if (sfe_client_start(x->client, settings.items) != 0)
        return sfe_fail_memory(error);
    return true;
}

bool remote_run(const remote_job *job, const sfe_utterance *input, sfe_error *error) {
    exchange x = {.job = job,
                  .input = input,
                  .name = job->name ? job->name : sfe_utterance_name(input),
                  .socket = job->socket ? job->socket : sfe_client_default_socket()};
    bool ok = begin(&x, error);
    while (ok && !x.done) {
        const sfe_event *event = sfe_client_next(x.client);
        ok = event ? take_event(&x, event, error) : advance(&x, error);
    }
    sfe_segment_pool_close(x.pool);
    sfe_client_close(x.client);
    sfe_source_close(x.source);
    return ok;
}
