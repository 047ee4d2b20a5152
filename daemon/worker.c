#include "daemon/worker.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A connection over the limit has one request to make, and others may be waiting for its place. */
enum { CONTROL_IDLE_MS = 2000 };

/* A connection earns a twentieth of the time that passes, and may go ahead of the queue while it
 * has not spent that. A live stream needs far less; a new or a hurried one has nothing to spend. */
enum { EARNED_PART = 20, MAX_CREDIT_NS = 2000000 };

/* A connection reads only when its session needs input and all its replies are written. That is the
 * back-pressure: it holds at most one read and one turn's replies. */
typedef struct connection {
    int fd;
    uv_pipe_t pipe;
    worker *owner;
    TAILQ_ENTRY(connection) in_all, in_busy, in_control;
    bool is_queued;
    bool is_light; /* as the session was at the last read */
    session session;
    session_state state;
    uv_write_t write;
    char *unwritten; /* NULL unless a write is pending */
    size_t unwritten_size;
    uint64_t active_ms; /* the loop's time at the last turn or write */
    uint64_t read_ns;   /* when the last read was made */
    int64_t credit_ns;
} connection;

static void take_turn(connection *c);

static uv_stream_t *stream_of(connection *c) {
    return (uv_stream_t *)&c->pipe;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void leave_queue(connection *c) {
    if (c->is_queued)
        TAILQ_REMOVE(&c->owner->busy, c, in_busy);
    c->is_queued = false;
}

static void close_connection(connection *c) {
    if (uv_is_closing((uv_handle_t *)&c->pipe))
        return;
    leave_queue(c);
    TAILQ_REMOVE(&c->owner->connections, c, in_all);
    session_free(&c->session);
    c->owner->load--;
    c->owner->service->counts.connections_open--;
    if (c->session.is_over_limit) {
        TAILQ_REMOVE(&c->owner->control, c, in_control);
        c->owner->service->counts.control_connections--;
    }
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

/* Closes the connection at once, leaving the reason for the client to read. */
static void close_with_error(connection *c, const sfe_error *reason) {
    const refusal message = session_refuse(&c->session, reason);
    if (flush_unwritten(c) && c->state != SESSION_OVER)
        send_now(c->fd, &message, refusal_size(&message));
    close_connection(c);
}

/* One turn between polls, so that a live client never waits behind more than that. */
static void on_idle(uv_idle_t *turns) {
    worker *w = turns->data;
    connection *c = TAILQ_FIRST(&w->busy);
    if (!c) {
        uv_idle_stop(turns);
        return;
    }
    leave_queue(c);
    take_turn(c);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    worker *w = ((connection *)handle->data)->owner;
    *buffer = uv_buf_init(w->received, sizeof w->received);
}

static bool goes_ahead(const connection *c) {
    return c->is_light && c->credit_ns > 0;
}

static void join_queue(connection *c) {
    uv_read_stop(stream_of(c));
    if (goes_ahead(c))
        TAILQ_INSERT_HEAD(&c->owner->busy, c, in_busy);
    else
        TAILQ_INSERT_TAIL(&c->owner->busy, c, in_busy);
    c->is_queued = true;
    uv_idle_start(&c->owner->turns, on_idle);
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
        close_connection(c);
        return;
    }
    if (size > 0 && !session_receive(&c->session, buffer->base, (size_t)size, &error)) {
        close_with_error(c, &error);
        return;
    }
    c->is_light = session_is_light(&c->session);
    if (size == (ssize_t)buffer->len || !goes_ahead(c))
        join_queue(c); /* after a full buffer, libuv would read 31 more in a row */
    else
        take_turn(c);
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
    case SESSION_WAITING:
        uv_read_stop(stream_of(c));
        break;
    case SESSION_OVER:
        close_connection(c);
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
        close_connection(c);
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
            close_with_error(c, &error);
        close_connection(c);
        return;
    }
    memcpy(c->unwritten, bytes, size);
    const uv_buf_t rest = uv_buf_init(c->unwritten, (unsigned)size);
    if (uv_write(&c->write, stream_of(c), &rest, 1, on_written) != 0) {
        free_unwritten(c);
        close_connection(c);
    }
}

static void take_turn(connection *c) {
    sfe_buffer *replies = &c->owner->replies;
    c->active_ms = uv_now(&c->owner->loop);
    const uint64_t began = uv_hrtime();
    c->state = session_take_turn(&c->session, replies);
    c->credit_ns -= (int64_t)(uv_hrtime() - began);
    c->credit_ns = c->credit_ns < -MAX_CREDIT_NS ? -MAX_CREDIT_NS : c->credit_ns;
    const uv_buf_t all = uv_buf_init(sfe_buffer_data(replies), (unsigned)sfe_buffer_size(replies));
    int written = all.len ? uv_try_write(stream_of(c), &all, 1) : 0;
    written = written == UV_EAGAIN ? 0 : written;
    sfe_buffer_drop(replies, all.len);
    if (written < 0)
        close_connection(c);
    else if ((size_t)written < all.len)
        write_later(c, all.base + written, all.len - (size_t)written);
    else
        after_turn(c);
}

static void check_connection(connection *c) {
    const service *s = c->owner->service;
    const uint64_t idle_ms = uv_now(&c->owner->loop) - c->active_ms;
    sfe_error reason;
    if (c->is_queued)
        return;
    /* The session itself finds that its reload is over, or that the daemon is stopping. */
    const bool may_have_work =
        c->state == SESSION_WAITING || (s->is_draining && !c->session.stream);
    if (may_have_work && !c->unwritten) {
        take_turn(c);
    } else if (c->session.is_over_limit && idle_ms >= CONTROL_IDLE_MS) {
        session_explain_full(s, &reason);
        close_with_error(c, &reason);
    } else if (idle_ms >= 1000 * (uint64_t)s->limits.idle_seconds) {
        sfe_error_set(&reason, SFE_E_LIMIT, "the client has %s for the idle time limit of %ld s",
                      c->unwritten ? "not read its replies" : "sent nothing",
                      s->limits.idle_seconds);
        close_with_error(c, &reason);
    }
}

static bool has_request(const connection *c) {
    return c->is_queued || c->state == SESSION_WAITING ||
           recv(c->fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

/* The newest may be the operator's. One whose request is under way keeps its place. */
static void drop_oldest_control(worker *w) {
    connection *c, *oldest = NULL;
    size_t count = 0;
    TAILQ_FOREACH(c, &w->control, in_control) {
        count++;
        if (!oldest && !has_request(c))
            oldest = c;
    }
    sfe_error reason;
    session_explain_full(w->service, &reason);
    if (count > CONTROL_CONNECTIONS && oldest)
        close_with_error(oldest, &reason);
}

static void open_connection(worker *w, connection *c) {
    uv_pipe_init(&w->loop, &c->pipe, 0);
    c->pipe.data = c;
    c->active_ms = uv_now(&w->loop);
    c->read_ns = uv_hrtime();
    TAILQ_INSERT_TAIL(&w->connections, c, in_all);
    if (c->session.is_over_limit)
        TAILQ_INSERT_TAIL(&w->control, c, in_control);
    if (uv_pipe_open(&c->pipe, c->fd) != 0) {
        close(c->fd);
        close_connection(c);
        return;
    }
    after_turn(c);
    if (c->session.is_over_limit)
        drop_oldest_control(w);
}

/* Returns whether the worker must stop. */
static bool take_arrivals(worker *w) {
    TAILQ_HEAD(, connection) arrived = TAILQ_HEAD_INITIALIZER(arrived);
    pthread_mutex_lock(&w->lock);
    TAILQ_CONCAT(&arrived, &w->arrivals, in_all);
    const bool must_stop = w->must_stop;
    pthread_mutex_unlock(&w->lock);
    for (connection *c = TAILQ_FIRST(&arrived), *next; c; c = next) {
        next = TAILQ_NEXT(c, in_all);
        open_connection(w, c);
    }
    return must_stop;
}

/* That is the one request whose effect outlasts its client. */
static bool asks_for_reload(const connection *c) {
    const sfe_buffer *input = &c->session.input;
    sfe_wire_header header = {0};
    if (sfe_buffer_size(input) >= sizeof header)
        memcpy(&header, sfe_buffer_data(input), sizeof header);
    else if (recv(c->fd, &header, sizeof header, MSG_PEEK | MSG_DONTWAIT) != sizeof header)
        return false;
    return header.type == SFE_WIRE_RELOAD && c->session.may_reload && !c->session.stream;
}

/* Nobody can read the answers, so the work that such a connection still holds is not done. */
static void on_hang_up(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    worker *w = poll->data;
    struct epoll_event gone[256];
    const int count = epoll_wait(w->hang_ups, gone, SFE_COUNT(gone), 0);
    take_arrivals(w);
    for (int i = 0; i < count; i++) {
        connection *c = gone[i].data.ptr;
        if (!uv_is_closing((uv_handle_t *)&c->pipe) && asks_for_reload(c))
            epoll_ctl(w->hang_ups, EPOLL_CTL_DEL, c->fd, NULL);
        else
            close_connection(c);
    }
}

static void close_all(worker *w) {
    sfe_error reason;
    sfe_error_set(&reason, SFE_E_STOPPED, "the daemon is stopping, and the drain time is over");
    while (!TAILQ_EMPTY(&w->connections))
        close_with_error(TAILQ_FIRST(&w->connections), &reason);
    uv_close((uv_handle_t *)&w->turns, NULL);
    if (w->hang_up_poll.data)
        uv_close((uv_handle_t *)&w->hang_up_poll, NULL);
    uv_close((uv_handle_t *)&w->wake, NULL);
}

static void on_wake(uv_async_t *wake) {
    worker *w = wake->data;
    w->heartbeat = true;
    if (take_arrivals(w)) {
        close_all(w);
    } else if (atomic_exchange(&w->must_check_connections, false)) {
        for (connection *c = TAILQ_FIRST(&w->connections), *next; c; c = next) {
            next = TAILQ_NEXT(c, in_all);
            check_connection(c);
        }
    }
}

static void *run(void *argument) {
    worker *w = argument;
    uv_run(&w->loop, UV_RUN_DEFAULT);
    return NULL;
}

static void release(worker *w) {
    uv_loop_close(&w->loop);
    if (w->hang_ups >= 0)
        close(w->hang_ups);
    sfe_buffer_free(&w->replies);
}

static bool watch_hang_ups(worker *w, sfe_error *error) {
    w->hang_ups = epoll_create1(EPOLL_CLOEXEC);
    if (w->hang_ups < 0 || uv_poll_init(&w->loop, &w->hang_up_poll, w->hang_ups) != 0)
        return sfe_fail_system(error, "worker", "start");
    w->hang_up_poll.data = w;
    uv_poll_start(&w->hang_up_poll, UV_READABLE, on_hang_up);
    return true;
}

bool worker_start(worker *w, service *s, sfe_error *error) {
    w->service = s;
    pthread_mutex_init(&w->lock, NULL);
    TAILQ_INIT(&w->arrivals);
    TAILQ_INIT(&w->connections);
    TAILQ_INIT(&w->busy);
    TAILQ_INIT(&w->control);
    errno = -uv_loop_init(&w->loop);
    if (errno)
        return sfe_fail_system(error, "worker", "start");
    /* Neither can fail: the loop has made their descriptors. */
    uv_async_init(&w->loop, &w->wake, on_wake);
    uv_idle_init(&w->loop, &w->turns);
    w->wake.data = w->turns.data = w;
    if (watch_hang_ups(w, error) && sfe_buffer_room(&w->replies, SESSION_REPLY_ROOM, error)) {
        errno = pthread_create(&w->thread, NULL, run, w);
        if (!errno)
            return true;
        sfe_error_set_system(error, "worker", "start a thread");
    }
    close_all(w);
    run(w);
    release(w);
    return false;
}

bool worker_adopt(worker *w, int fd, const session *fresh, sfe_error *error) {
    connection *c = sfe_allocated(malloc(sizeof *c), error);
    if (!c)
        return false;
    *c = (connection){.fd = fd, .owner = w, .session = *fresh};
    /* Under the lock, so that a hang-up is never seen before the arrival. */
    pthread_mutex_lock(&w->lock);
    if (epoll_ctl(w->hang_ups, EPOLL_CTL_ADD, fd, &(struct epoll_event){.data.ptr = c}) != 0) {
        sfe_error_set_system(error, "the daemon", "take another connection");
        pthread_mutex_unlock(&w->lock);
        free(c);
        return false;
    }
    w->load++;
    w->service->counts.connections++;
    w->service->counts.connections_open++;
    w->service->counts.control_connections += fresh->is_over_limit;
    TAILQ_INSERT_TAIL(&w->arrivals, c, in_all);
    pthread_mutex_unlock(&w->lock);
    uv_async_send(&w->wake);
    return true;
}

bool worker_has_hang_ups(const worker *w) {
    return poll(&(struct pollfd){.fd = w->hang_ups, .events = POLLIN}, 1, 0) > 0;
}

void worker_wake(worker *w) {
    w->must_check_connections = true;
    uv_async_send(&w->wake);
}

void worker_stop(worker *w) {
    pthread_mutex_lock(&w->lock); /* held over the call, since the worker then closes the handle */
    w->must_stop = true;
    uv_async_send(&w->wake);
    pthread_mutex_unlock(&w->lock);
    pthread_join(w->thread, NULL);
    release(w);
}

void worker_reject(service *s, int fd, const sfe_error *reason) {
    const refusal message = session_refuse(&(session){.service = s}, reason);
    send_now(fd, &message, refusal_size(&message));
    close(fd);
}
