#include "daemon/session.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

enum {
    MAX_START_BYTES = 16384,
    MAX_NAMES_BYTES = sizeof(uint32_t) + SFE_MAX_PHONES * (SFE_MAX_PHONE_BYTES + 1),
    /* A turn takes about this long at the most, and its reply fits a socket's buffer twice over. */
    TURN_NS = 500000,
    TURN_ROWS = 48,
    FIRST_TURN_ROWS = 3,
    TURN_BYTES = 100000,
};

_Static_assert((int)TURN_ROWS <= SFE_ENCODER_ROWS, "a shared pass takes no more from a stream");

/* A step that ends the turn sets `state`, or else fails with `error`. */
typedef struct {
    session *session;
    sfe_buffer *replies;
    session_state state;
    sfe_error error;
    uint32_t fault; /* 0 when it follows from the error's code */
} turn;

#define fail_as(t, kind, ...) ((t)->fault = (kind), sfe_fail(&(t)->error, SFE_E_DATA, __VA_ARGS__))
#define violation(t, ...) fail_as(t, SFE_FAULT_PROTOCOL, __VA_ARGS__)

static void drop_stream(session *s) {
    if (s->stream) {
        s->service->counts.streams_open--;
        s->model->streams_open--;
    }
    s->service->counts.stream_bytes -= s->stream_bytes;
    s->stream_bytes = 0;
    sfe_stream_free(s->stream);
    shared_model_release(s->model);
    s->stream = NULL;
    s->model = NULL;
    s->is_ending = false;
}

refusal session_refuse(session *s, uint32_t fault, const char *text) {
    const bool has_left = s->input_closed && fault == SFE_FAULT_PROTOCOL;
    if (!s->has_failed)
        s->service->counts.errors[has_left ? SFE_FAULT_CONNECTION : fault]++;
    s->has_failed = true;
    drop_stream(s);
    return refusal_of(fault, text);
}

static char *put_names(char *end, const sfe_head *head) {
    const uint32_t count = (uint32_t)head->phones;
    end = mempcpy(end, &count, sizeof count);
    for (size_t p = 0; p < count; p++)
        end = stpcpy(end, head->names[p]) + 1;
    return end;
}

static bool describe(turn *t) {
    session *s = t->session;
    const sfe_model *model = s->model->model;
    const sfe_frontend *frontend = sfe_stream_frontend(s->stream);
    double look_ahead;
    if (!sfe_stream_look_ahead(s->stream, &look_ahead, &t->error))
        return false;
    sfe_wire_description description = {
        .width = (uint32_t)sfe_stream_width(s->stream),
        .rate = (uint32_t)frontend->rate,
        .frame_length = (uint32_t)frontend->frame_length,
        .frame_shift = (uint32_t)frontend->frame_shift,
        .look_ahead_us = (uint32_t)fmin(round(look_ahead * 1e6), UINT32_MAX),
    };
    memcpy(description.model_id, model->id, sizeof description.model_id);
    s->lag_described = sfe_stream_audio(s->stream)->resampler != NULL;
    char payload[sizeof description + MAX_NAMES_BYTES];
    char *end = mempcpy(payload, &description, sizeof description);
    if (s->names_phones)
        end = put_names(end, &model->head);
    return reply(t->replies, SFE_WIRE_DESCRIPTION, payload, (size_t)(end - payload), "", &t->error);
}

static bool send_updates(turn *t) {
    sfe_error warning;
    const bool has_new_lag =
        sfe_stream_audio(t->session->stream)->resampler && !t->session->lag_described;
    if (has_new_lag && !describe(t))
        return false;
    if (!sfe_stream_warning(t->session->stream, &warning))
        return true;
    const uint32_t fault = fault_of(warning.code);
    return reply(t->replies, SFE_WIRE_WARNING, &fault, sizeof fault, warning.text, &t->error);
}

/* A stream counts at the most that it has held, so only one that grows past that can be refused. */
static bool count_memory(turn *t) {
    session *s = t->session;
    const size_t before = s->stream_bytes, now = sfe_stream_memory(s->stream);
    if (now <= before)
        return true;
    s->service->counts.stream_bytes += now - before;
    s->stream_bytes = now;
    return service_check_memory(s->service, s->is_under_way, &t->error);
}

static void apply_limits(const session *s, sfe_options *options) {
    const settings *limits = &s->service->settings;
    const sfe_frontend *frontend = &s->model->model->frontend;
    const size_t max_samples = (size_t)limits->max_utterance_seconds * frontend->rate;
    options->audio.max_rate = (int)limits->max_rate;
    options->audio.max_channels = (int)limits->max_channels;
    options->audio.max_header_bytes = (uint64_t)limits->max_header_bytes;
    options->max_held_frames = sfe_divide_up(max_samples, frontend->frame_shift);
}

static bool start_stream(turn *t, const char *payload, size_t length) {
    session *s = t->session;
    sfe_options options = sfe_options_defaults();
    model_query query = {0};
    if (length > 0 && payload[length - 1] != '\0')
        return violation(t, "each option of START must end with a zero byte");
    for (const char *option = payload; option < payload + length; option += strlen(option) + 1) {
        if (strncmp(option, "model=", strlen("model=")) == 0)
            query.name = option + strlen("model=");
        else if (strncmp(option, "model-id=", strlen("model-id=")) == 0)
            query.id = option + strlen("model-id=");
        else if (!sfe_options_set(&options, option, &t->error))
            return false;
    }
    query.prefers_head = sfe_options_need(&options, SFE_FROM_HEAD);
    s->model = registry_acquire(&s->service->models, query, &t->error);
    if (!s->model)
        return false;
    apply_limits(s, &options);
    s->stream = sfe_stream_new(s->model->model, &options, &t->error);
    if (!s->stream)
        return false;
    s->frames_sent = 0;
    s->is_under_way = false;
    s->names_phones = sfe_options_need(&options, SFE_FROM_HEAD);
    s->service->counts.streams_started++;
    s->service->counts.streams_open++;
    s->model->streams_started++;
    s->model->streams_open++;
    s->turn_rows = FIRST_TURN_ROWS;
    if (!count_memory(t) || !describe(t))
        return false;
    return send_updates(t);
}

static bool take_audio(turn *t) {
    session *s = t->session;
    const size_t size = sfe_min(s->audio_due, sfe_buffer_size(&s->input));
    if (!sfe_stream_push(s->stream, sfe_buffer_data(&s->input), size, &t->error))
        return false;
    sfe_buffer_drop(&s->input, size);
    s->audio_due -= (uint32_t)size;
    s->service->counts.audio_bytes += size;
    s->may_have_rows = true;
    return send_updates(t);
}

static bool send_report(turn *t) {
    char *report = service_report(t->session->service, &t->error);
    if (!report)
        return false;
    const bool is_sent = reply(t->replies, SFE_WIRE_REPORT, "", 0, report, &t->error);
    free(report);
    t->state = SESSION_BUSY;
    return is_sent;
}

static bool request_reload(turn *t) {
    if (!t->session->may_reload)
        return fail_as(t, SFE_FAULT_DENIED, "only root and the daemon's own user may reload it");
    t->session->reload_ticket = reloader_request(&t->session->service->reloader);
    t->state = SESSION_WAITING;
    return true;
}

static bool await_reload(turn *t) {
    session *s = t->session;
    t->state = SESSION_WAITING;
    if (!reloader_is_over(&s->service->reloader, s->reload_ticket, &t->error))
        return true;
    s->reload_ticket = 0;
    if (t->error.code == SFE_OK)
        return send_report(t);
    t->fault = t->error.code == SFE_E_MEMORY ? SFE_FAULT_RESOURCES : SFE_FAULT_MODEL;
    return false;
}

static bool check_header(turn *t, const sfe_wire_header *header) {
    static const char *const names[] = {[SFE_WIRE_START] = "START",
                                        [SFE_WIRE_AUDIO] = "AUDIO",
                                        [SFE_WIRE_END] = "END",
                                        [SFE_WIRE_RELOAD] = "RELOAD",
                                        [SFE_WIRE_STATUS] = "STATUS"};
    const session *s = t->session;
    if (!sfe_wire_has_magic(header))
        return violation(t, "not a sparsefeat message; to send a file, use `sparsefeat stream`");
    if (header->version != SFE_WIRE_VERSION)
        return violation(t, "protocol version %d is not supported; this daemon speaks version %d",
                         header->version, SFE_WIRE_VERSION);
    if (header->type < SFE_WIRE_START || header->type > SFE_WIRE_STATUS)
        return violation(t, "unknown message type %d", header->type);

    const char *name = names[header->type];
    const bool is_start = header->type == SFE_WIRE_START, is_audio = header->type == SFE_WIRE_AUDIO;
    const size_t limit = (size_t)s->service->settings.max_message_bytes;
    const size_t longest = is_start ? sfe_min(limit, MAX_START_BYTES) : limit;
    if (!is_start && !is_audio && header->length != 0)
        return violation(t, "%s takes no payload", name);
    if (header->length > longest)
        return sfe_fail(&t->error, SFE_E_LIMIT, "%s is over the message size limit of %zu bytes",
                        name, longest);
    if (is_start && s->is_over_limit) {
        service_explain_full(s->service, &t->error);
        return false;
    }
    const bool needs_stream = is_audio || header->type == SFE_WIRE_END;
    if (needs_stream && !s->stream)
        return violation(t, "%s before START", name);
    if (!needs_stream && s->stream)
        return violation(t, "%s in the middle of a stream", name);
    return true;
}

/* Takes the next request, or part of one. Leaves the input as it is if more must come first. */
static bool take_request(turn *t) {
    session *s = t->session;
    const size_t held = sfe_buffer_size(&s->input);
    const char *bytes = sfe_buffer_data(&s->input);
    sfe_wire_header header;
    if (s->audio_due > 0 && held > 0)
        return take_audio(t);
    if (held < sizeof header)
        return true;
    memcpy(&header, bytes, sizeof header);
    if (!check_header(t, &header))
        return false;
    if (header.type == SFE_WIRE_START) {
        if (held < sizeof header + header.length)
            return true;
        const bool started = start_stream(t, bytes + sizeof header, header.length);
        sfe_buffer_drop(&s->input, sizeof header + header.length);
        return started;
    }
    sfe_buffer_drop(&s->input, sizeof header);
    s->audio_due = header.length;
    switch (header.type) {
    case SFE_WIRE_END:
        s->is_ending = s->may_have_rows = true;
        if (!sfe_stream_finish(s->stream, &t->error))
            return false;
        return send_updates(t);
    case SFE_WIRE_RELOAD:
        return request_reload(t);
    case SFE_WIRE_STATUS:
        return send_report(t);
    default:
        return true;
    }
}

/* The rows of a turn are rounded up, since part of its cost is fixed. They fall by half at the
 * most, since the thread may only have been kept waiting. */
static void fit_turn(session *s, size_t rows, uint64_t nanoseconds) {
    const size_t fitting = sfe_divide_up(rows * TURN_NS, nanoseconds + 1);
    if (rows > 0)
        s->turn_rows = sfe_min(sfe_max(fitting, sfe_divide_up(s->turn_rows, 2)), TURN_ROWS);
}

static size_t turn_room(const session *s) {
    const size_t row_bytes = sfe_stream_width(s->stream) * sizeof(float);
    return sfe_min(s->turn_rows, TURN_BYTES / sfe_max(row_bytes, 1));
}

static bool send_frames(turn *t) {
    session *s = t->session;
    const size_t row_bytes = sfe_stream_width(s->stream) * sizeof(float);
    const size_t room = turn_room(s);
    const size_t prefix = sizeof(sfe_wire_header) + sizeof s->frames_sent;
    char *message = sfe_buffer_room(t->replies, prefix + room * row_bytes, &t->error);
    size_t count;
    if (!message)
        return false;
    const uint64_t began = uv_hrtime();
    if (!sfe_stream_pull(s->stream, (float *)(message + prefix), room, &count, &t->error))
        return false;
    fit_turn(s, count, uv_hrtime() - began + s->shared_ns);
    s->shared_ns = 0;
    s->may_have_rows = count == room;
    s->model->frames += count;
    s->service->counts.frames += count;
    s->made_frames |= count > 0;
    s->is_under_way |= count > 0;
    if (count * row_bytes == 0)
        return true;
    const sfe_wire_header header =
        sfe_wire_header_of(SFE_WIRE_FRAMES, sizeof s->frames_sent + count * row_bytes);
    memcpy(message, &header, sizeof header);
    memcpy(message + sizeof header, &s->frames_sent, sizeof s->frames_sent);
    sfe_buffer_keep(t->replies, prefix + count * row_bytes);
    s->frames_sent += count;
    return true;
}

static bool send_onsets(turn *t) {
    for (sfe_recognised next; sfe_stream_onset(t->session->stream, &next);) {
        const sfe_wire_onset onset = {.start = next.time.start, .index = (uint32_t)next.index};
        if (!reply(t->replies, SFE_WIRE_ONSET, &onset, sizeof onset, "", &t->error))
            return false;
    }
    return true;
}

static bool send_phones(turn *t) {
    for (sfe_recognised next; sfe_stream_final_phone(t->session->stream, &next);) {
        const sfe_wire_phone phone = {.start = next.time.start,
                                      .end = next.time.end,
                                      .index = (uint32_t)next.index,
                                      .confidence = next.confidence};
        if (!reply(t->replies, SFE_WIRE_PHONE, &phone, sizeof phone, "", &t->error))
            return false;
    }
    return true;
}

static bool send_results(turn *t) {
    session *s = t->session;
    if (!send_frames(t) || !send_onsets(t) || !send_phones(t))
        return false;
    if (!send_updates(t) || !count_memory(t))
        return false;
    if (s->may_have_rows || s->is_ending)
        t->state = SESSION_BUSY;
    const bool is_done = s->is_ending && !s->may_have_rows;
    if (!is_done)
        return true;
    if (!reply(t->replies, SFE_WIRE_DONE, &s->frames_sent, sizeof s->frames_sent, "", &t->error))
        return false;
    s->service->counts.streams_completed++;
    drop_stream(s);
    return true;
}

/* All the audio at hand goes in before any rows come out, so that they come in large blocks. */
static bool take_requests(turn *t) {
    session *s = t->session;
    while (t->state == SESSION_NEEDS_INPUT && !s->is_ending) {
        const size_t held = sfe_buffer_size(&s->input);
        if (!take_request(t))
            return false;
        if (sfe_buffer_size(&s->input) == held)
            break;
    }
    return true;
}

static bool compute_rows(turn *t) {
    const bool shares_pass = t->session->may_share && sfe_buffer_size(t->replies) == 0;
    if (!shares_pass)
        return send_results(t);
    t->state = SESSION_PREPARED;
    return sfe_stream_prepare(t->session->stream, turn_room(t->session), &t->error);
}

static bool await_input(turn *t) {
    session *s = t->session;
    const bool is_unfinished = s->stream || sfe_buffer_size(&s->input) > 0;
    if (s->input_closed && is_unfinished)
        return violation(t, "the client closed its side before END");
    if (s->input_closed)
        t->state = SESSION_OVER;
    if (sfe_buffer_size(&s->input) == 0)
        sfe_buffer_free(&s->input);
    sfe_buffer_trim(&s->input);
    return true;
}

static bool work(turn *t) {
    session *s = t->session;
    if (!s->stream && s->service->is_draining)
        return sfe_fail(&t->error, SFE_E_STOPPED, "the daemon is stopping");
    if (!take_requests(t))
        return false;
    if (s->may_have_rows && !compute_rows(t))
        return false;
    return t->state == SESSION_NEEDS_INPUT ? await_input(t) : true;
}

session_state session_take_turn(session *s, sfe_buffer *replies) {
    turn t = {.session = s, .replies = replies, .state = SESSION_NEEDS_INPUT};
    if (s->reload_ticket ? await_reload(&t) : work(&t))
        return t.state;
    const uint32_t fault = t.fault ? t.fault : fault_of(t.error.code);
    const refusal message = session_refuse(s, fault, t.error.text);
    sfe_buffer_append(replies, &message, refusal_size(&message), &t.error);
    return SESSION_OVER;
}

bool session_is_light(const session *s) {
    const double light_seconds = 0.25, header_bytes = 256;
    if (!s->stream)
        return false;
    const double byte_rate = sfe_decoder_byte_rate(sfe_stream_audio(s->stream)->decoder);
    const double light_bytes = light_seconds * byte_rate + header_bytes;
    return (double)sfe_buffer_size(&s->input) <= light_bytes;
}

void session_free(session *s) {
    if (s->stream)
        s->service->counts.errors[SFE_FAULT_CONNECTION]++;
    drop_stream(s);
    sfe_buffer_free(&s->input);
}
