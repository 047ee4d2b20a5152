/* The protocol: any bytes get well-formed replies that end in an ERROR or at the end of a stream,
 * and leave nothing open. The first byte is the size of a read, and the rest is the client's. */
#include "tests/fuzz/fuzz.h"

#include "daemon/session.h"
#include "dsp/simd.h"

#include <sched.h>

typedef struct {
    bool in_stream, refused;
    uint32_t width;
    uint64_t frames;
} client;

static bool reload_nothing(void *user, sfe_error *error) {
    (void)user, (void)error;
    return true;
}

static void tell_nobody(void *user) {
    (void)user;
}

static service *the_service(void) {
    static service shared = {.models.lock = PTHREAD_MUTEX_INITIALIZER,
                             .reloader = {.reload = reload_nothing, .finished = tell_nobody}};
    if (shared.models.list.count == 0) {
        sfe_error error;
        require(settings_read(&shared.settings, &(command_line){0}, &error));
        require(registry_load(&shared.models, &shared.settings, &error));
        require(reloader_start(&shared.reloader, &error));
    }
    return &shared;
}

static void check_reply(client *c, const sfe_wire_header *header, const uint8_t *payload) {
    const size_t index = sizeof c->frames;
    require(!c->refused);
    if (header->type == SFE_WIRE_FRAMES || header->type == SFE_WIRE_DONE)
        require(c->in_stream && header->length >= index && memcmp(payload, &c->frames, index) == 0);
    switch (header->type) {
    case SFE_WIRE_DESCRIPTION:
        require(header->length >= sizeof(sfe_wire_description) && c->frames == 0);
        memcpy(&c->width, payload, sizeof c->width);
        c->in_stream = true;
        break;
    case SFE_WIRE_FRAMES:
        require(c->width > 0 && (header->length - index) % (c->width * sizeof(float)) == 0);
        c->frames += (header->length - index) / (c->width * sizeof(float));
        break;
    case SFE_WIRE_PHONE:
        require(c->in_stream && header->length == sizeof(sfe_wire_phone));
        break;
    case SFE_WIRE_ONSET:
        require(c->in_stream && header->length == sizeof(sfe_wire_onset));
        break;
    case SFE_WIRE_DONE:
        *c = (client){0};
        break;
    case SFE_WIRE_ERROR:
        require(header->length > sizeof(uint32_t) && payload[0] != SFE_FAULT_RESOURCES);
        c->refused = true;
        break;
    default:
        require(header->type == (c->in_stream ? SFE_WIRE_WARNING : SFE_WIRE_REPORT));
    }
}

static session_state answer(session *s, client *c) {
    static sfe_buffer replies;
    session_state state;
    do {
        state = session_take_turn(s, &replies);
        require(sfe_buffer_size(&replies) <= SESSION_REPLY_ROOM);
        for (sfe_wire_header header; sfe_buffer_size(&replies) > 0;) {
            memcpy(&header, sfe_buffer_data(&replies), sizeof header);
            require(sfe_wire_has_magic(&header) && header.length % 4 == 0);
            require(sizeof header + header.length <= sfe_buffer_size(&replies));
            check_reply(c, &header, (uint8_t *)sfe_buffer_data(&replies) + sizeof header);
            sfe_buffer_drop(&replies, sizeof header + header.length);
        }
        if (state == SESSION_WAITING)
            sched_yield();
    } while (state == SESSION_BUSY || state == SESSION_WAITING);
    return state;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    const size_t chunk = (size_t)data[0] * data[0] + 1;
    session s = {.service = the_service(), .may_reload = chunk % 2};
    client c = {0};
    sfe_error error;
    session_state state = SESSION_NEEDS_INPUT;
    for (size_t at = 1; state == SESSION_NEEDS_INPUT && at < size; at += chunk) {
        require(sfe_buffer_append(&s.input, data + at, sfe_min(chunk, size - at), &error));
        state = answer(&s, &c);
    }
    s.input_closed = true;
    require(state == SESSION_OVER || answer(&s, &c) == SESSION_OVER);
    require(c.refused || !c.in_stream);
    session_free(&s);
    require(s.service->counts.streams_open == 0);
    require(s.service->models.list.entries[0].shared->references == 1);
    return 0;
}
