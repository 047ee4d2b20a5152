#include "daemon/connection.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A connection over the limit has one request to make, and others may be waiting for its place. */
enum { CONTROL_IDLE_MS = 2000 };

/* A connection earns a twentieth of the time that passes, and may go ahead of the queue while it
 * has not spent that. A live stream needs far less; a new or a hurried one has nothing to spend. */
enum { EARNED_PART = 20, MAX_CREDIT_NS = 2000000 };

static void take_turn(connection *c);

static uv_stream_t *stream_of(connection *c) {
    return (uv_stream_t *)&c->pipe;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void leave_queue(connection *c) {
    if (c->queue)
        TAILQ_REMOVE(c->queue, c, in_queue);
    c->queue = NULL;
}

/* libuv closes the descriptor that it has, so a copy lingers. That would keep the socket in the
 * epoll set after the connection is freed. */
static void leave_lingering(connection *c) {
    epoll_ctl(c->owner->hang_ups, EPOLL_CTL_DEL, c->fd, NULL);
    const int copy = fcntl(c->fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0)
        linger_add(&c->owner->service->refused, copy);
}

void connection_close(connection *c) {
    if (uv_is_closing((uv_handle_t *)&c->pipe))
        return;
    leave_queue(c);
    TAILQ_REMOVE(&c->owner->connections, c, in_all);
    session_free(&c->session);
    c->owner->load--;
    c->owner->service->counts.connections_open--;
    c->owner->service->counts.connections_within_limit -= !c->session.is_over_limit;
    if (c->session.is_over_limit) {
        TAILQ_REMOVE(&c->owner->control, c, in_control);
        c->owner->service->counts.control_connections--;
    }
    if (c->session.has_failed)
        leave_lingering(c);
    uv_close((uv_handle_t *)&c->pipe, on_closed);
}

static bool send_now(int fd, const void *bytes, size_t size) {
    return send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

/* The socket of a client that does not read is full. A larger one takes the rest of the message
 * that was begun, and then has room for an ERROR. */
static bool flush_unwritten(connection *c) {
    const size_t rest = uv_stream_get_write_queue_size(stream_of(c));
    const int largest = INT_MAX / 2;
    setsockopt(c->fd, SOL_SOCKET, SO_SNDBUF, &largest, sizeof largest);
    if (rest == 0)
        return true;
    return send_now(c->fd, c->unwritten + c->unwritten_size - rest, rest);
}

void connection_refuse(connection *c, const sfe_error *reason) {
    const refusal message = session_refuse(&c->session, reason);
    if (flush_unwritten(c) && c->state != SESSION_OVER)
        send_now(c->fd, &message, refusal_size(&message));
    connection_close(c);
}

/* One turn between polls, so that a live client never waits behind more than that. */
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

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    connection_set *set = ((connection *)handle->data)->owner;
    *buffer = uv_buf_init(set->received, sizeof set->received);
}

static bool goes_ahead(const connection *c) {
    return c->is_light && c->credit_ns > 0;
}

static void join_queue(connection *c) {
    uv_read_stop(stream_of(c));
    if (goes_ahead(c))
        TAILQ_INSERT_HEAD(&c->owner->busy, c, in_queue);
    else
        TAILQ_INSERT_TAIL(&c->owner->busy, c, in_queue);
    c->queue = &c->owner->busy;
    uv_idle_start(&c->owner->turns, on_idle);
}

/* The rows of streams of one model share a pass over its weights, and each pays an equal part. */
static void finish_some_prepared(connection_set *set) {
    connection *some[SFE_STREAMS_AT_ONCE], *c = TAILQ_FIRST(&set->prepared);
    const shared_model *model = c->session.model;
    sfe_stream *streams[SFE_STREAMS_AT_ONCE];
    size_t count = 0;
    for (connection *next; c && count < SFE_STREAMS_AT_ONCE; c = next) {
        next = TAILQ_NEXT(c, in_queue);
        if (c->session.model != model)
            continue;
        some[count] = c;
        streams[count++] = c->session.stream;
        leave_queue(c);
    }
    const uint64_t began = uv_hrtime();
    sfe_streams_encode(streams, count);
    const uint64_t part = (uv_hrtime() - began) / count;
    for (size_t i = 0; i < count; i++) {
        some[i]->credit_ns -= (int64_t)part;
        some[i]->session.shared_ns = part;
        take_turn(some[i]);
    }
}

static void finish_prepared(connection_set *set) {
    while (!TAILQ_EMPTY(&set->prepared))
        finish_some_prepared(set);
    set->joined = 0;
    uv_check_stop(&set->poll_end);
}

static void on_poll_end(uv_check_t *poll_end) {
    finish_prepared(poll_end->data);
}

static void join_prepared(connection *c) {
    c->queue = &c->owner->prepared;
    TAILQ_INSERT_TAIL(c->queue, c, in_queue);
    c->owner->joined++;
    uv_check_start(&c->owner->poll_end, on_poll_end);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    connection *c = stream->data;
    sfe_error error;
    if (size == 0)
        return;
    const uint64_t now = uv_hrtime();
    c->credit_ns += (int64_t)(now - c->read_ns) / EARNED_PART;
    c->credit_ns = c->credit_ns > MAX_CREDIT_NS ? MAX_CREDIT_NS : c->credit_ns;
    c->read_ns = now;
    c->session.input_closed = size == UV_EOF;
    if (size < 0 && size != UV_EOF) {
        connection_close(c);
        return;
    }
    if (size > 0 && !session_receive(&c->session, buffer->base, (size_t)size, &error)) {
        connection_refuse(c, &error);
        return;
    }
    c->is_light = session_is_light(&c->session);
    if (c->queue) { /* it is prepared, and libuv has read it twice before the poll's end */
        uv_read_stop(stream);
        return;
    }
    if (size == (ssize_t)buffer->len || !goes_ahead(c)) {
        join_queue(c); /* after a full buffer, libuv would read 31 more in a row */
        return;
    }
    c->session.may_share = true;
    take_turn(c);
    /* By the end of a long poll, these would be out of the cache, and might be read again. */
    if (c->owner->joined == SFE_STREAMS_AT_ONCE)
        finish_prepared(c->owner);
}

/* The next step after a turn, once its replies are written. */
static void after_turn(connection *c) {
    switch (c->state) {
    case SESSION_NEEDS_INPUT:
        if (c->session.made_frames)
            service_count_latency(c->owner->service, uv_hrtime() - c->read_ns);
        c->session.made_frames = false;
        uv_read_start(stream_of(c), on_allocate, on_read);
        break;
    case SESSION_BUSY:
        join_queue(c);
        break;
    case SESSION_PREPARED:
        join_prepared(c);
        break;
    case SESSION_WAITING:
        uv_read_stop(stream_of(c));
        break;
    case SESSION_OVER:
        connection_close(c);
        break;
    }
}

static void free_unwritten(connection *c) {
    free(c->unwritten);
    c->unwritten = NULL;
}

static void on_written(uv_write_t *write, int status) {
    connection *c = write->handle->data;
    free_unwritten(c);
    c->active_ms = uv_now(write->handle->loop);
    if (status < 0 || uv_is_closing((uv_handle_t *)&c->pipe))
        connection_close(c);
    else
        after_turn(c);
}

static void write_later(connection *c, const char *bytes, size_t size) {
    sfe_error error;
    uv_read_stop(stream_of(c));
    c->unwritten = sfe_allocated(malloc(size), &error);
    c->unwritten_size = size;
    if (!c->unwritten) {
        if (flush_unwritten(c) && send_now(c->fd, bytes, size))
            connection_refuse(c, &error);
        connection_close(c);
        return;
    }
    memcpy(c->unwritten, bytes, size);
    const uv_buf_t rest = uv_buf_init(c->unwritten, (unsigned)size);
    if (uv_write(&c->write, stream_of(c), &rest, 1, on_written) != 0) {
        free_unwritten(c);
        connection_close(c);
    }
}

static void take_turn(connection *c) {
    sfe_buffer *replies = &c->owner->replies;
    c->active_ms = uv_now(&c->owner->loop);
    const uint64_t began = uv_hrtime();
    c->state = session_take_turn(&c->session, replies);
    c->session.may_share = false;
    c->credit_ns -= (int64_t)(uv_hrtime() - began);
    c->credit_ns = c->credit_ns < -MAX_CREDIT_NS ? -MAX_CREDIT_NS : c->credit_ns;
    const uv_buf_t all = uv_buf_init(sfe_buffer_data(replies), (unsigned)sfe_buffer_size(replies));
    int written = all.len ? uv_try_write(stream_of(c), &all, 1) : 0;
    written = written == UV_EAGAIN ? 0 : written;
    sfe_buffer_drop(replies, all.len);
    if (written < 0)
        connection_close(c);
    else if ((size_t)written < all.len)
        write_later(c, all.base + written, all.len - (size_t)written);
    else
        after_turn(c);
}

void connection_check(connection *c) {
    const service *s = c->owner->service;
    const uint64_t idle_ms = uv_now(&c->owner->loop) - c->active_ms;
    sfe_error reason;
    if (c->queue)
        return;
    /* The session itself finds that its reload is over, or that the daemon is stopping. */
    const bool may_have_work =
        c->state == SESSION_WAITING || (s->is_draining && !c->session.stream);
    if (may_have_work && !c->unwritten) {
        take_turn(c);
    } else if (c->session.is_over_limit && idle_ms >= CONTROL_IDLE_MS) {
        session_explain_full(s, &reason);
        connection_refuse(c, &reason);
    } else if (idle_ms >= 1000 * (uint64_t)s->limits.idle_seconds) {
        sfe_error_set(&reason, SFE_E_LIMIT, "the client has %s for the idle time limit of %ld s",
                      c->unwritten ? "not read its replies" : "sent nothing",
                      s->limits.idle_seconds);
        connection_refuse(c, &reason);
    }
}

static bool has_request(const connection *c) {
    return c->queue || c->state == SESSION_WAITING ||
           recv(c->fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

/* The newest may be the operator's. One whose request is under way keeps its place. */
static void drop_oldest_control(connection_set *set) {
    connection *c, *oldest = NULL;
    size_t count = 0;
    TAILQ_FOREACH(c, &set->control, in_control) {
        count++;
        if (!oldest && !has_request(c))
            oldest = c;
    }
    sfe_error reason;
    session_explain_full(set->service, &reason);
    if (count > CONTROL_CONNECTIONS && oldest)
        connection_refuse(oldest, &reason);
}

void connection_open(connection_set *set, connection *c) {
    uv_pipe_init(&set->loop, &c->pipe, 0);
    c->pipe.data = c;
    c->active_ms = uv_now(&set->loop);
    c->read_ns = uv_hrtime();
    TAILQ_INSERT_TAIL(&set->connections, c, in_all);
    if (c->session.is_over_limit)
        TAILQ_INSERT_TAIL(&set->control, c, in_control);
    if (uv_pipe_open(&c->pipe, c->fd) != 0) {
        close(c->fd);
        connection_close(c);
        return;
    }
    after_turn(c);
    if (c->session.is_over_limit)
        drop_oldest_control(set);
}

bool connection_asks_for_reload(const connection *c) {
    const sfe_buffer *input = &c->session.input;
    sfe_wire_header header = {0};
    if (sfe_buffer_size(input) >= sizeof header)
        memcpy(&header, sfe_buffer_data(input), sizeof header);
    else if (recv(c->fd, &header, sizeof header, MSG_PEEK | MSG_DONTWAIT) != sizeof header)
        return false;
    return header.type == SFE_WIRE_RELOAD && c->session.may_reload && !c->session.stream;
}

void connection_reject(service *s, int fd, const sfe_error *reason) {
    const refusal message = session_refuse(&(session){.service = s}, reason);
    send_now(fd, &message, refusal_size(&message));
    linger_add(&s->refused, fd);
}
