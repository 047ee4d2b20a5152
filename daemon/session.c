#include "daemon/session.h"

#include "dsp/simd.h"
#include "proto/sparsefeat-client.h"

#include <math.h>

enum {
    MAX_START_BYTES = 16384,
    /* A turn's work is about 0.2 ms, and its reply fits a socket's buffer twice over. */
    TURN_ROWS = 48,
    TURN_BYTES = 100000,
    MAX_HELD_FRAMES = 60000,
};

/* One turn: where its replies go, and what ended it. */
typedef struct {
    session *s;
    sfe_buffer *replies;
    sfe_error error;
    bool broke_protocol;
} turn;

#define violation(t, ...)                                                                          \
    ((t)->broke_protocol = true, sfe_fail(&(t)->error, SFE_E_DATA, __VA_ARGS__))

static uint32_t fault_of(sfe_code code) {
    switch (code) {
    case SFE_E_OPTION:
        return SFE_FAULT_OPTION;
    case SFE_E_AUDIO:
    case SFE_E_CODEC:
        return SFE_FAULT_AUDIO;
    case SFE_E_LIMIT:
        return SFE_FAULT_LIMIT;
    case SFE_E_MODEL:
        return SFE_FAULT_MODEL;
    case SFE_W_UPSAMPLED:
        return SFE_FAULT_UPSAMPLED;
    case SFE_W_TRUNCATED:
        return SFE_FAULT_TRUNCATED;
    default:
        return SFE_FAULT_RESOURCES;
    }
}

/* Appends a whole message or nothing. A text is padded with zeros, so that frames stay aligned. */
static bool reply(sfe_buffer *replies, sfe_wire_type type, const void *fixed, size_t size,
                  const char *text, sfe_error *error) {
    const size_t text_size = strlen(text), length = sfe_round_up(size + text_size, sizeof(float));
    const sfe_wire_head head = sfe_wire_head_of(type, length);
    char *room = sfe_buffer_room(replies, sizeof head + length, error);
    if (!room)
        return false;
    memset(room, 0, sizeof head + length);
    mempcpy(mempcpy(mempcpy(room, &head, sizeof head), fixed, size), text, text_size);
    sfe_buffer_keep(replies, sizeof head + length);
    return true;
}

void session_refuse(sfe_buffer *replies, uint32_t fault, const char *text) {
    sfe_error ignored; /* with no memory to say why, closing the connection has to do */
    reply(replies, SFE_WIRE_ERROR, &fault, sizeof fault, text, &ignored);
}

static bool describe(turn *t) {
    session *s = t->s;
    const sfe_frontend *frontend = &s->model->frontend;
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
    memcpy(description.model_id, s->model->id, sizeof description.model_id);
    s->lag_described = sfe_stream_resamples(s->stream);
    return reply(t->replies, SFE_WIRE_DESCRIPTION, &description, sizeof description, "", &t->error);
}

static bool pass_on_news(turn *t) {
    sfe_error warning;
    if (sfe_stream_resamples(t->s->stream) && !t->s->lag_described && !describe(t))
        return false;
    if (!sfe_stream_warning(t->s->stream, &warning))
        return true;
    const uint32_t fault = fault_of(warning.code);
    return reply(t->replies, SFE_WIRE_WARNING, &fault, sizeof fault, warning.text, &t->error);
}

static bool start_stream(turn *t, const char *settings, size_t length) {
    session *s = t->s;
    sfe_options options = sfe_options_defaults();
    options.max_held_frames = MAX_HELD_FRAMES;
    if (length > 0 && settings[length - 1] != '\0')
        return violation(t, "each option of START must end with a zero byte");
    for (size_t at = 0; at < length; at += strlen(settings + at) + 1)
        if (!sfe_options_set(&options, settings + at, &t->error))
            return false;
    s->stream = sfe_stream_new(s->model, &options, &t->error);
    s->frames_sent = 0;
    return s->stream && describe(t) && pass_on_news(t);
}

static bool take_audio(turn *t) {
    session *s = t->s;
    const size_t size = sfe_min(s->audio_due, sfe_buffer_size(&s->input));
    if (!sfe_stream_push(s->stream, sfe_buffer_data(&s->input), size, &t->error))
        return false;
    sfe_buffer_drop(&s->input, size);
    s->audio_due -= (uint32_t)size;
    s->has_rows = true;
    return pass_on_news(t);
}

static bool check_head(turn *t, const sfe_wire_head *head) {
    if (!sfe_wire_has_magic(head))
        return violation(t, "not a sparsefeat message; to send a file, use `sparsefeat stream`");
    if (head->version != SFE_WIRE_VERSION)
        return violation(t, "protocol version %d is not supported; this daemon speaks version %d",
                         head->version, SFE_WIRE_VERSION);
    switch (head->type) {
    case SFE_WIRE_START:
        if (head->length > MAX_START_BYTES)
            return sfe_fail(&t->error, SFE_E_LIMIT, "START is over its size limit of %d bytes",
                            MAX_START_BYTES);
        return !t->s->stream || violation(t, "START in the middle of a stream");
    case SFE_WIRE_AUDIO:
        return t->s->stream || violation(t, "AUDIO before START");
    case SFE_WIRE_END:
        if (head->length != 0)
            return violation(t, "END takes no payload");
        return t->s->stream || violation(t, "END before START");
    default:
        return violation(t, "unknown message type %d", head->type);
    }
}

/* Takes the next request, or part of one. Leaves the input as it is if more must come first. */
static bool take_request(turn *t) {
    session *s = t->s;
    const size_t held = sfe_buffer_size(&s->input);
    const char *bytes = sfe_buffer_data(&s->input);
    sfe_wire_head head;
    if (s->audio_due > 0)
        return held == 0 || take_audio(t);
    if (held < sizeof head)
        return true;
    memcpy(&head, bytes, sizeof head);
    if (!check_head(t, &head))
        return false;
    if (head.type == SFE_WIRE_START) {
        if (held < sizeof head + head.length)
            return true;
        const bool started = start_stream(t, bytes + sizeof head, head.length);
        sfe_buffer_drop(&s->input, sizeof head + head.length);
        return started;
    }
    sfe_buffer_drop(&s->input, sizeof head);
    s->audio_due = head.length;
    if (head.type == SFE_WIRE_AUDIO)
        return true;
    s->ending = s->has_rows = true;
    return sfe_stream_finish(s->stream, &t->error) && pass_on_news(t);
}

static bool send_frames(turn *t) {
    session *s = t->s;
    const size_t row = sfe_stream_width(s->stream) * sizeof(float);
    const size_t room = sfe_min(TURN_ROWS, TURN_BYTES / row);
    const size_t prefix = sizeof(sfe_wire_head) + sizeof s->frames_sent;
    char *message = sfe_buffer_room(t->replies, prefix + room * row, &t->error);
    size_t count;
    if (!message ||
        !sfe_stream_pull(s->stream, (float *)(message + prefix), room, &count, &t->error))
        return false;
    s->has_rows = count == room;
    if (count == 0)
        return true;
    const sfe_wire_head head =
        sfe_wire_head_of(SFE_WIRE_FRAMES, sizeof s->frames_sent + count * row);
    memcpy(message, &head, sizeof head);
    memcpy(message + sizeof head, &s->frames_sent, sizeof s->frames_sent);
    sfe_buffer_keep(t->replies, prefix + count * row);
    s->frames_sent += count;
    return true;
}

static bool close_stream(turn *t) {
    session *s = t->s;
    sfe_stream_free(s->stream);
    s->stream = NULL;
    s->ending = false;
    return reply(t->replies, SFE_WIRE_DONE, &s->frames_sent, sizeof s->frames_sent, "", &t->error);
}

static bool work(turn *t, session_state *state) {
    session *s = t->s;
    /* All the audio at hand goes in before rows come out, so that they come in large blocks. */
    for (size_t held = SIZE_MAX; !s->ending && sfe_buffer_size(&s->input) < held;) {
        held = sfe_buffer_size(&s->input);
        if (!take_request(t))
            return false;
    }
    *state = SESSION_BUSY;
    if (s->has_rows && !send_frames(t))
        return false;
    if (s->has_rows)
        return true;
    if (s->ending)
        return close_stream(t);
    if (s->input_closed && (s->stream || sfe_buffer_size(&s->input) > 0))
        return violation(t, "the client closed its side before END");
    if (sfe_buffer_size(&s->input) == 0)
        sfe_buffer_free(&s->input);
    sfe_buffer_trim(&s->input);
    *state = s->input_closed ? SESSION_OVER : SESSION_HUNGRY;
    return true;
}

session_state session_take_turn(session *s, sfe_buffer *replies) {
    turn t = {.s = s, .replies = replies};
    session_state state;
    if (work(&t, &state))
        return state;
    session_refuse(replies, t.broke_protocol ? SFE_FAULT_PROTOCOL : fault_of(t.error.code),
                   t.error.text);
    return SESSION_OVER;
}

bool session_receive(session *s, const void *bytes, size_t size, sfe_error *error) {
    return sfe_buffer_append(&s->input, bytes, size, error);
}

void session_free(session *s) {
    sfe_stream_free(s->stream);
    sfe_buffer_free(&s->input);
}
