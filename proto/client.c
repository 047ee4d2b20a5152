#include "proto/sparsefeat-client.h"

#include "common/buffer.h"
#include "proto/control.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LONGEST_AUDIO_MESSAGE = 65536, READ_BYTES = 262144 };

struct sfe_client {
    int fd;
    sfe_buffer in, out;
    bool failed, awaits_report;
    sfe_event event;
    uint64_t frames_received;
    char model_id[sizeof((sfe_wire_description){0}.model_id) + 1];
    char text[1024];
    const char **phone_names; /* one allocation, with the text after the pointers */
};

static bool make_room(sfe_buffer *queue, size_t size) {
    if (sfe_buffer_room(queue, size, &(sfe_error){0}))
        return true;
    errno = ENOMEM;
    return false;
}

/* There must be room for the bytes. */
static void put(sfe_buffer *queue, const void *bytes, size_t size) {
    memcpy(queue->bytes + queue->tail, bytes, size);
    sfe_buffer_keep(queue, size);
}

/* Queues a message's header, and makes room for its payload. */
static int begin_message(sfe_client *client, sfe_wire_type type, size_t length) {
    const sfe_wire_header head = sfe_wire_header_of(type, length);
    if (!make_room(&client->out, sizeof head + length))
        return -1;
    put(&client->out, &head, sizeof head);
    return 0;
}

const char *sfe_client_default_socket(void) {
    const char *path = getenv("SPARSEFEAT_SOCKET");
    return path && *path ? path : SFE_DEFAULT_SOCKET;
}

sfe_client *sfe_client_connect(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    path = path ? path : sfe_client_default_socket();
    if (!*path || strlen(path) >= sizeof address.sun_path) {
        errno = *path ? ENAMETOOLONG : ENOENT;
        return NULL;
    }
    memcpy(address.sun_path, path, strlen(path));
    sfe_client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (client->fd >= 0 && connect(client->fd, (struct sockaddr *)&address, sizeof address) == 0)
        return client;
    const int cause = errno;
    sfe_client_close(client);
    errno = cause;
    return NULL;
}

void sfe_client_close(sfe_client *client) {
    if (!client)
        return;
    if (client->fd >= 0)
        close(client->fd);
    sfe_buffer_free(&client->in);
    sfe_buffer_free(&client->out);
    free(client->phone_names);
    free(client);
}

int sfe_client_start(sfe_client *client, const char *const *options) {
    size_t length = 0;
    for (size_t i = 0; options && options[i]; i++)
        length += strlen(options[i]) + 1;
    if (begin_message(client, SFE_WIRE_START, length) != 0)
        return -1;
    for (size_t i = 0; options && options[i]; i++)
        put(&client->out, options[i], strlen(options[i]) + 1);
    return 0;
}

int sfe_client_send(sfe_client *client, const void *audio, size_t size) {
    /* All the room is made first, so that a failure queues nothing. */
    const size_t messages = size / LONGEST_AUDIO_MESSAGE + 1;
    if (!make_room(&client->out, size + messages * sizeof(sfe_wire_header)))
        return -1;
    for (size_t done = 0, length; done < size; done += length) {
        length = sfe_min(size - done, LONGEST_AUDIO_MESSAGE);
        begin_message(client, SFE_WIRE_AUDIO, length);
        put(&client->out, (const uint8_t *)audio + done, length);
    }
    return 0;
}

int sfe_client_end(sfe_client *client) {
    return begin_message(client, SFE_WIRE_END, 0);
}

int sfe_client_ask(sfe_client *client, sfe_wire_type request) {
    client->awaits_report = true;
    return begin_message(client, request, 0);
}

static void write_queued(sfe_client *client) {
    sfe_buffer *out = &client->out;
    if (sfe_buffer_size(out) == 0)
        return;
    ssize_t size =
        send(client->fd, sfe_buffer_data(out), sfe_buffer_size(out), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size >= 0)
        sfe_buffer_drop(out, (size_t)size);
    else if (errno != EAGAIN && errno != EINTR) { /* The daemon's reason is still to be read. */
        sfe_buffer_drop(out, sfe_buffer_size(out));
        shutdown(client->fd, SHUT_WR);
    }
}

static const sfe_event *announce(sfe_client *client, sfe_event_kind kind) {
    client->event.kind = kind;
    client->failed = kind == SFE_EVENT_ERROR;
    return &client->event;
}

static const sfe_event *fail(sfe_client *client, const char *text) {
    client->event.code = SFE_FAULT_CONNECTION;
    client->event.text = text;
    return announce(client, SFE_EVENT_ERROR);
}

static const sfe_event *malformed(sfe_client *client) {
    return fail(client, "the other end does not speak version 1 of the sparsefeat protocol");
}

/* The payload is a count, and then that many names, each ending in a zero byte. */
static const sfe_event *take_names(sfe_client *client, const uint8_t *payload, size_t length) {
    uint32_t count = 0;
    if (length >= sizeof count)
        memcpy(&count, payload, sizeof count);
    const bool gives_nothing = count == 0 && client->event.width == 0;
    if (count > length || gives_nothing)
        return malformed(client);
    const char **names = realloc(client->phone_names, count * sizeof *names + length + 1);
    if (!names)
        return fail(client, "out of memory");
    client->phone_names = names;
    const char *text = memcpy(names + count, payload, length);
    for (size_t i = 0, at = sizeof count; i < count; at += strlen(names[i++]) + 1) {
        if (!memchr(text + at, 0, length - at))
            return malformed(client);
        names[i] = text + at;
    }
    client->event.phone_names = names;
    client->event.phone_count = count;
    return announce(client, SFE_EVENT_DESCRIPTION);
}

static const sfe_event *take_description(sfe_client *client, const uint8_t *payload,
                                         size_t length) {
    sfe_wire_description description;
    if (length < sizeof description)
        return malformed(client);
    memcpy(&description, payload, sizeof description);
    memcpy(client->model_id, description.model_id, sizeof description.model_id);
    client->event = (sfe_event){.model_id = client->model_id,
                                .width = description.width,
                                .rate = description.rate,
                                .frame_length = description.frame_length,
                                .frame_shift = description.frame_shift,
                                .look_ahead_us = description.look_ahead_us};
    if (!description.rate || !description.frame_shift)
        return malformed(client);
    return take_names(client, payload + sizeof description, length - sizeof description);
}

static const sfe_event *announce_phone(sfe_client *client, sfe_event_kind kind,
                                       sfe_wire_phone phone) {
    sfe_event *event = &client->event;
    if (phone.index >= event->phone_count)
        return malformed(client);
    event->phone = event->phone_names[phone.index];
    event->start = phone.start;
    event->end = phone.end;
    event->confidence = phone.confidence;
    return announce(client, kind);
}

static const sfe_event *take_phone(sfe_client *client, const uint8_t *payload, size_t length) {
    sfe_wire_phone phone;
    if (length < sizeof phone)
        return malformed(client);
    memcpy(&phone, payload, sizeof phone);
    return announce_phone(client, SFE_EVENT_PHONE, phone);
}

static const sfe_event *take_onset(sfe_client *client, const uint8_t *payload, size_t length) {
    sfe_wire_onset onset;
    if (length < sizeof onset)
        return malformed(client);
    memcpy(&onset, payload, sizeof onset);
    const sfe_wire_phone begun = {.start = onset.start, .index = onset.index};
    return announce_phone(client, SFE_EVENT_ONSET, begun);
}

static const sfe_event *take_frames(sfe_client *client, bool done, const uint8_t *payload,
                                    size_t length) {
    sfe_event *event = &client->event;
    const size_t row = event->width * sizeof(float), index = sizeof event->position;
    const bool is_described = event->rate > 0;
    const bool has_whole_rows = row > 0 && (length - index) % row == 0;
    if (length < index || !is_described || !(done || has_whole_rows))
        return malformed(client);
    memcpy(&event->position, payload, index);
    if (event->position != client->frames_received)
        return fail(client, "frames are missing from the stream");
    event->frames = done ? NULL : (const float *)(payload + index);
    event->count = done ? 0 : (length - index) / row;
    client->frames_received = done ? 0 : client->frames_received + event->count;
    return announce(client, done ? SFE_EVENT_DONE : SFE_EVENT_FRAMES);
}

static const sfe_event *take_text(sfe_client *client, sfe_event_kind kind, const uint8_t *payload,
                                  size_t length) {
    const size_t code = sizeof client->event.code;
    if (length < code)
        return malformed(client);
    memcpy(&client->event.code, payload, code);
    snprintf(client->text, sizeof client->text, "%.*s", (int)(length - code), payload + code);
    client->event.text = client->text;
    return announce(client, kind);
}

/* Returns the next event among the messages that are wholly in, or NULL. */
static const sfe_event *take_message(sfe_client *client) {
    sfe_buffer *in = &client->in;
    sfe_wire_header head;
    while (sfe_buffer_size(in) >= sizeof head) {
        memcpy(&head, sfe_buffer_data(in), sizeof head);
        const bool is_readable = head.version == SFE_WIRE_VERSION || head.type == SFE_WIRE_ERROR;
        if (!sfe_wire_has_magic(&head) || !is_readable || head.length > SFE_WIRE_MAX_REPLY)
            return malformed(client);
        if (sfe_buffer_size(in) < sizeof head + head.length)
            break;
        if (in->head % sizeof(float) != 0) /* Frames must be aligned, even after a text. */
            sfe_buffer_move_to_front(in);
        const uint8_t *payload = (uint8_t *)sfe_buffer_data(in) + sizeof head;
        sfe_buffer_drop(in, sizeof head + head.length);
        switch (head.type) {
        case SFE_WIRE_DESCRIPTION:
            return take_description(client, payload, head.length);
        case SFE_WIRE_FRAMES:
        case SFE_WIRE_DONE:
            return take_frames(client, head.type == SFE_WIRE_DONE, payload, head.length);
        case SFE_WIRE_PHONE:
            return take_phone(client, payload, head.length);
        case SFE_WIRE_ONSET:
            return take_onset(client, payload, head.length);
        case SFE_WIRE_WARNING:
            return take_text(client, SFE_EVENT_WARNING, payload, head.length);
        case SFE_WIRE_ERROR:
            return take_text(client, SFE_EVENT_ERROR, payload, head.length);
        case SFE_WIRE_REPORT:
            if (!client->awaits_report)
                break;
            client->event.text = (const char *)payload;
            client->event.count = head.length;
            return announce(client, SFE_EVENT_DONE);
        default: /* A later daemon may have more to say. */
            break;
        }
    }
    return NULL;
}

const sfe_event *sfe_client_next(sfe_client *client) {
    if (client->failed)
        return &client->event;
    write_queued(client);
    for (;;) {
        const sfe_event *event = take_message(client);
        if (event)
            return event;
        sfe_buffer *in = &client->in;
        if (!make_room(in, READ_BYTES))
            return fail(client, "out of memory");
        ssize_t size = recv(client->fd, in->bytes + in->tail, READ_BYTES, MSG_DONTWAIT);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return NULL;
        if (size <= 0 && client->awaits_report)
            return fail(client, "the daemon closed the connection without an answer");
        if (size <= 0)
            return fail(client, "the daemon closed the connection before the stream was complete");
        sfe_buffer_keep(in, (size_t)size);
    }
}

int sfe_client_wait(sfe_client *client, int timeout_ms) {
    struct pollfd watch = {.fd = client->fd,
                           .events = sfe_buffer_size(&client->out) ? POLLIN | POLLOUT : POLLIN};
    const int ready = poll(&watch, 1, timeout_ms);
    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0 ? 0 : -1;
}

int sfe_client_fd(const sfe_client *client) {
    return client->fd;
}

size_t sfe_client_unsent(const sfe_client *client) {
    return sfe_buffer_size(&client->out);
}
