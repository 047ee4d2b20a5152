#include "daemon/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

/* A connection over the limit has one request to make, and others may be waiting for its place. */
enum { CONTROL_IDLE_MS = 2000 };

/* A connection earns a twentieth of the time that passes, and may go ahead of the queue while it
 * has not spent that. A live stream needs far less; a new or a hurried one has nothing to spend. */
enum { EARNED_PART = 20, MAX_CREDIT_NS = 2000000 };

static void take_turn(connection *c);
static void on_ready(uv_poll_t *poll, int status, int events);

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void leave_queue(connection *c) {
    if (c->queue)
        TAILQ_REMOVE(c->queue, c, in_queue);
    c->queue = NULL;
}

/* Each change costs system calls, which a live stream is spared. */
static void watch(connection *c, int events) {
    if (events != c->events)
        uv_poll_start(&c->poll, events, on_ready);
    c->events = events;
}

static void close_connection(connection *c) {
    connection_set *set = c->owner;
    counters *counts = &set->service->counts;
    leave_queue(c);
    TAILQ_REMOVE(&set->connections, c, in_all);
    session_free(&c->session);
    sfe_buffer_free(&c->unwritten);
    set->load--;
    counts->connections_open--;
    if (c->session.is_over_limit) {
        TAILQ_REMOVE(&set->control, c, in_control);
        counts->control_connections--;
    } else {
        counts->connections_within_limit--;
    }
    epoll_ctl(set->hang_ups, EPOLL_CTL_DEL, c->fd, NULL);
    if (c->is_open)
        uv_close((uv_handle_t *)&c->poll, on_closed);
    if (c->session.has_failed)
        linger_add(&set->service->refused, c->fd);
    else
        close(c->fd);
}

/* Sends and drops as many of the bytes as the socket takes. Fails if the client has gone. */
static bool send_some(int fd, sfe_buffer *bytes) {
    if (sfe_buffer_size(bytes) == 0)
        return true;
    const ssize_t sent = send(fd, sfe_buffer_data(bytes), sfe_buffer_size(bytes), MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN;
    sfe_buffer_drop(bytes, (size_t)sent);
    return true;
}

/* The socket of a client that does not read is full. It is enlarged, so that it takes the replies
 * that were begun and then the ERROR. */
static void refuse_after(connection *c, sfe_buffer *begun, const sfe_error *reason) {
    const refusal message = session_refuse(&c->session, fault_of(reason->code), reason->text);
    const int largest = INT_MAX / 2;
    setsockopt(c->fd, SOL_SOCKET, SO_SNDBUF, &largest, sizeof largest);
    send_some(c->fd, begun);
    if (sfe_buffer_size(begun) == 0 && c->state != SESSION_OVER)
        send(c->fd, &message, refusal_size(&message), MSG_NOSIGNAL);
    close_connection(c);
}

void connection_refuse(connection *c, const sfe_error *reason) {
    refuse_after(c, &c->unwritten, reason);
}

/* Only one turn is taken between polls, so a live client never waits behind more than that. */
static void on_idle(uv_idle_t *turns) {
    connection_set *set = turns->data;
    connection *c = TAILQ_FIRST(&set->busy);
    if (!c) {
        uv_idle_stop(turns);
        return;
    }
    leave_queue(c);
    take_turn(c);
}

static bool goes_ahead(const connection *c) {
    return c->is_light && c->credit_ns > 0;
}

static void join_queue(connection *c) {
    watch(c, 0);
    if (goes_ahead(c))
        TAILQ_INSERT_HEAD(&c->owner->busy, c, in_queue);
    else
        TAILQ_INSERT_TAIL(&c->owner->busy, c, in_queue);
    c->queue = &c->owner->busy;
    uv_idle_start(&c->owner->turns, on_idle);
}

/* The rows of streams of one model share a pass over its weights, and each pays an equal part. */
static void share_one_pass(connection_set *set) {
    connection *sharing[SFE_STREAMS_AT_ONCE], *c = TAILQ_FIRST(&set->prepared);
    const shared_model *model = c->session.model;
    sfe_stream *streams[SFE_STREAMS_AT_ONCE];
    size_t count = 0;
    for (connection *next; c && count < SFE_STREAMS_AT_ONCE; c = next) {
        next = TAILQ_NEXT(c, in_queue);
        if (c->session.model != model)
            continue;
        sharing[count] = c;
        streams[count++] = c->session.stream;
        leave_queue(c);
    }
    const uint64_t began = uv_hrtime();
    sfe_streams_encode(streams, count);
    const uint64_t part = (uv_hrtime() - began) / count;
    for (size_t i = 0; i < count; i++) {
        sharing[i]->credit_ns -= (int64_t)part;
        sharing[i]->session.shared_ns = part;
        take_turn(sharing[i]);
    }
}

static void finish_prepared(connection_set *set) {
    while (!TAILQ_EMPTY(&set->prepared))
        share_one_pass(set);
    set->prepared_count = 0;
    uv_check_stop(&set->poll_end);
}

static void on_poll_end(uv_check_t *poll_end) {
    finish_prepared(poll_end->data);
}

static void join_prepared(connection *c) {
    c->queue = &c->owner->prepared;
    TAILQ_INSERT_TAIL(c->queue, c, in_queue);
    c->owner->prepared_count++;
    uv_check_start(&c->owner->poll_end, on_poll_end);
}

/* Takes the next step after a turn, which is first to write all of its replies. */
static void after_turn(connection *c) {
    if (sfe_buffer_size(&c->unwritten) > 0) {
        watch(c, UV_WRITABLE);
        return;
    }
    sfe_buffer_free(&c->unwritten);
    switch (c->state) {
    case SESSION_NEEDS_INPUT:
        if (c->session.made_frames)
            service_count_latency(c->owner->service, uv_hrtime() - c->read_ns);
        c->session.made_frames = false;
        watch(c, UV_READABLE);
        break;
    case SESSION_BUSY:
        join_queue(c);
        break;
    case SESSION_PREPARED:
        join_prepared(c);
        break;
    case SESSION_WAITING:
        watch(c, 0);
        break;
    case SESSION_OVER:
        close_connection(c);
        break;
    }
}

static void add_credit(connection *c, int64_t nanoseconds) {
    c->credit_ns = MAX(-MAX_CREDIT_NS, MIN(c->credit_ns + nanoseconds, MAX_CREDIT_NS));
}

static void take_turn(connection *c) {
    sfe_buffer *replies = &c->owner->replies;
    sfe_error error;
    c->active_ms = uv_now(&c->owner->loop);
    const uint64_t began = uv_hrtime();
    c->state = session_take_turn(&c->session, replies);
    c->session.may_share = false;
    add_credit(c, -(int64_t)(uv_hrtime() - began));
    if (!send_some(c->fd, replies))
        close_connection(c);
    else if (sfe_buffer_append(&c->unwritten, sfe_buffer_data(replies), sfe_buffer_size(replies),
                               &error))
        after_turn(c);
    else
        refuse_after(c, replies, &error);
    sfe_buffer_drop(replies, sfe_buffer_size(replies));
}

static void serve_input(connection *c) {
    const uint64_t now = uv_hrtime();
    add_credit(c, (int64_t)(now - c->read_ns) / EARNED_PART);
    c->read_ns = now;
    c->is_light = session_is_light(&c->session);
    if (!goes_ahead(c)) {
        join_queue(c);
        return;
    }
    c->session.may_share = true;
    take_turn(c);
    /* By the end of a long poll, the prepared streams would be out of the cache. */
    if (c->owner->prepared_count == SFE_STREAMS_AT_ONCE)
        finish_prepared(c->owner);
}

static void read_input(connection *c) {
    connection_set *set = c->owner;
    sfe_error error;
    const ssize_t size = recv(c->fd, set->received, sizeof set->received, 0);
    if (size < 0 && errno == EAGAIN)
        return;
    c->session.input_closed = size == 0;
    if (size < 0)
        close_connection(c);
    else if (sfe_buffer_append(&c->session.input, set->received, (size_t)size, &error))
        serve_input(c);
    else
        connection_refuse(c, &error);
}

static void write_rest(connection *c) {
    c->active_ms = uv_now(&c->owner->loop);
    if (send_some(c->fd, &c->unwritten))
        after_turn(c);
    else
        close_connection(c);
}

/* A prepared connection is still watched, but it is not read until its rows have been sent. */
static void on_ready(uv_poll_t *poll, int status, int events SFE_UNUSED) {
    connection *c = poll->data;
    if (status < 0)
        c->events = 0; /* libuv has stopped watching, and the read or the write will say why. */
    if (sfe_buffer_size(&c->unwritten) > 0)
        write_rest(c);
    else if (c->state != SESSION_PREPARED)
        read_input(c);
}

void connection_check(connection *c) {
    const service *s = c->owner->service;
    const uint64_t idle_ms = uv_now(&c->owner->loop) - c->active_ms;
    const bool is_writing = sfe_buffer_size(&c->unwritten) > 0;
    sfe_error reason;
    if (c->queue)
        return;
    /* The session itself finds that its reload is over, or that the daemon is stopping. */
    const bool may_have_work =
        c->state == SESSION_WAITING || (s->is_draining && !c->session.stream);
    if (may_have_work && !is_writing) {
        take_turn(c);
    } else if (c->session.is_over_limit && idle_ms >= CONTROL_IDLE_MS) {
        service_explain_full(s, &reason);
        connection_refuse(c, &reason);
    } else if (idle_ms >= 1000 * (uint64_t)s->settings.max_idle_seconds) {
        sfe_error_set(&reason, SFE_E_LIMIT, "the client has %s for the idle time limit of %ld s",
                      is_writing ? "not read its replies" : "sent nothing",
                      s->settings.max_idle_seconds);
        connection_refuse(c, &reason);
    }
}

static bool has_request(const connection *c) {
    return c->queue || c->state == SESSION_WAITING ||
           recv(c->fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

/* The newest connection may be the operator's, so the oldest that has no request gives way. */
static void drop_oldest_control(connection_set *set) {
    connection *c, *oldest = NULL;
    size_t count = 0;
    TAILQ_FOREACH(c, &set->control, in_control) {
        count++;
        if (!oldest && !has_request(c))
            oldest = c;
    }
    sfe_error reason;
    service_explain_full(set->service, &reason);
    if (count > CONTROL_CONNECTIONS && oldest)
        connection_refuse(oldest, &reason);
}

void connection_open(connection *c) {
    connection_set *set = c->owner;
    c->active_ms = uv_now(&set->loop);
    c->read_ns = uv_hrtime();
    TAILQ_INSERT_TAIL(&set->connections, c, in_all);
    if (c->session.is_over_limit)
        TAILQ_INSERT_TAIL(&set->control, c, in_control);
    c->is_open = uv_poll_init(&set->loop, &c->poll, c->fd) == 0;
    if (!c->is_open) {
        connection_refuse(c, &(sfe_error){SFE_E_SYSTEM, "the daemon cannot watch another socket"});
        free(c);
        return;
    }
    c->poll.data = c;
    watch(c, UV_READABLE);
    if (c->session.is_over_limit)
        drop_oldest_control(set);
}

static bool asks_for_reload(const connection *c) {
    const sfe_buffer *input = &c->session.input;
    sfe_wire_header header = {0};
    if (sfe_buffer_size(input) >= sizeof header)
        memcpy(&header, sfe_buffer_data(input), sizeof header);
    else if (recv(c->fd, &header, sizeof header, MSG_PEEK | MSG_DONTWAIT) != sizeof header)
        return false;
    return header.type == SFE_WIRE_RELOAD && c->session.may_reload && !c->session.stream;
}

void connection_hang_up(connection *c) {
    if (!c->is_open)
        return; /* The hang-up is reported again once the worker has opened the connection. */
    if (asks_for_reload(c))
        epoll_ctl(c->owner->hang_ups, EPOLL_CTL_DEL, c->fd, NULL);
    else
        close_connection(c);
}
