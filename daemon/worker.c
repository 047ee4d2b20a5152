#include "daemon/worker.h"

#include "daemon/log.h"
#include "daemon/session.h"
#include "proto/sparsefeat-client.h"

#include <stdlib.h>

/* A connection reads only when its session is hungry and all its replies are written. That is the
 * back-pressure: it holds at most one read and one turn's replies. */
typedef struct connection {
    uv_pipe_t pipe;
    worker *owner;
    TAILQ_ENTRY(connection) among_all, among_busy;
    bool is_queued;
    session session;
    session_state state;
    uv_write_t write;
    char *unwritten; /* NULL unless a write is pending */
} connection;

static void take_turn(connection *c);

static uv_stream_t *stream_of(connection *c) {
    return (uv_stream_t *)&c->pipe;
}

static void on_closed(uv_handle_t *handle) {
    connection *c = handle->data;
    session_free(&c->session);
    free(c);
}

static void leave_queue(connection *c) {
    if (c->is_queued)
        TAILQ_REMOVE(&c->owner->busy, c, among_busy);
    c->is_queued = false;
}

static void hang_up(connection *c) {
    if (uv_is_closing((uv_handle_t *)&c->pipe))
        return;
    leave_queue(c);
    TAILQ_REMOVE(&c->owner->connections, c, among_all);
    uv_close((uv_handle_t *)&c->pipe, on_closed);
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

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    worker *w = ((connection *)handle->data)->owner;
    *buffer = uv_buf_init(w->received, sizeof w->received);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    connection *c = stream->data;
    sfe_error error;
    c->session.input_closed = size == UV_EOF;
    if (size == UV_EOF ||
        (size > 0 && session_receive(&c->session, buffer->base, (size_t)size, &error)))
        take_turn(c);
    else if (size != 0)
        hang_up(c);
}

/* What comes after a turn, once its replies are written. */
static void carry_on(connection *c) {
    if (c->state == SESSION_OVER) {
        hang_up(c);
    } else if (c->state == SESSION_HUNGRY) {
        uv_read_start(stream_of(c), lend_buffer, on_read);
    } else {
        uv_read_stop(stream_of(c));
        TAILQ_INSERT_TAIL(&c->owner->busy, c, among_busy);
        c->is_queued = true;
        uv_idle_start(&c->owner->turns, on_idle);
    }
}

static void on_written(uv_write_t *write, int status) {
    connection *c = write->handle->data;
    free(c->unwritten);
    c->unwritten = NULL;
    if (status < 0 || uv_is_closing((uv_handle_t *)&c->pipe))
        hang_up(c);
    else
        carry_on(c);
}

static bool write_later(connection *c, const char *bytes, size_t size) {
    uv_read_stop(stream_of(c));
    c->unwritten = malloc(size);
    if (!c->unwritten)
        return false;
    memcpy(c->unwritten, bytes, size);
    const uv_buf_t rest = uv_buf_init(c->unwritten, (unsigned)size);
    if (uv_write(&c->write, stream_of(c), &rest, 1, on_written) == 0)
        return true;
    free(c->unwritten);
    c->unwritten = NULL;
    return false;
}

static bool write_replies(connection *c) {
    sfe_buffer *replies = &c->owner->replies;
    const uv_buf_t all = uv_buf_init(sfe_buffer_data(replies), (unsigned)sfe_buffer_size(replies));
    int written = all.len ? uv_try_write(stream_of(c), &all, 1) : 0;
    written = written == UV_EAGAIN ? 0 : written;
    sfe_buffer_drop(replies, all.len);
    return written >= 0 && ((size_t)written == all.len ||
                            write_later(c, all.base + written, all.len - (size_t)written));
}

static void take_turn(connection *c) {
    c->state = session_take_turn(&c->session, &c->owner->replies);
    if (!write_replies(c))
        hang_up(c);
    else if (!c->unwritten)
        carry_on(c);
}

void worker_init(worker *w, uv_loop_t *loop, const sfe_model *model) {
    w->loop = loop;
    w->model = model;
    w->replies = (sfe_buffer){0};
    TAILQ_INIT(&w->connections);
    TAILQ_INIT(&w->busy);
    uv_idle_init(loop, &w->turns);
    w->turns.data = w;
}

void worker_accept(worker *w, uv_stream_t *listener) {
    connection *c = calloc(1, sizeof *c);
    if (!c) {
        log_line(LOG_ERR, "out of memory for a connection");
        return;
    }
    uv_pipe_init(w->loop, &c->pipe, 0);
    c->pipe.data = c;
    c->owner = w;
    c->session.model = w->model;
    TAILQ_INSERT_TAIL(&w->connections, c, among_all);
    if (uv_accept(listener, stream_of(c)) == 0)
        carry_on(c);
    else
        hang_up(c);
}

void worker_stop(worker *w) {
    for (connection *c; (c = TAILQ_FIRST(&w->connections)); hang_up(c)) {
        if (c->unwritten)
            continue;
        session_refuse(&w->replies, SFE_FAULT_STOPPING, "the daemon is stopping");
        write_replies(c);
    }
    sfe_buffer_free(&w->replies);
    uv_close((uv_handle_t *)&w->turns, NULL);
}
