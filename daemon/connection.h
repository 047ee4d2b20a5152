/* One client's socket: its reads, its writes and its place in its worker's queues. Only that
 * worker's thread may call these functions. */
#pragma once

#include "daemon/session.h"

#include <sys/queue.h>
#include <uv.h>

/* What the connections of one worker share. */
typedef struct {
    atomic_size_t load; /* the number of connections, which any thread may read */
    service *service;
    uv_loop_t loop;
    int hang_ups; /* an epoll set that reports the connections whose clients have gone */
    TAILQ_HEAD(connections, connection) connections;
    struct connections control;  /* those that are past the connection limit */
    struct connections busy;     /* those that are waiting for a turn */
    struct connections prepared; /* the live ones of this poll, which will be encoded together */
    size_t prepared_count;       /* including any that have closed since they were prepared */
    uv_idle_t turns;
    uv_check_t poll_end;

    /* One connection at a time uses these, so that a waiting one holds no large buffer. */
    char received[61440];
    sfe_buffer replies;
} connection_set;

/* A connection reads only when its session needs input and all its replies are written. That is the
 * back-pressure: it holds at most one read and one turn's replies. */
typedef struct connection {
    int fd;
    uv_poll_t poll;
    int events; /* those that `poll` is watching for */
    bool is_open;
    connection_set *owner;
    TAILQ_ENTRY(connection) in_all, in_queue, in_control;
    struct connections *queue; /* the one that `in_queue` is in, or NULL */
    bool is_light;             /* what session_is_light said at the last read */
    session session;
    session_state state;
    sfe_buffer unwritten; /* replies that the socket had no room for */
    uint64_t active_ms;   /* the loop's time at the last turn or write */
    uint64_t read_ns;     /* when the last read was made */
    int64_t credit_ns;    /* the time that it may spend ahead of the queue */
} connection;

/* Starts to serve a connection that has its descriptor, owner and session, or else frees it. */
void connection_open(connection *c);

/* Sends the client an ERROR and closes the connection, which the loop frees later. */
void connection_refuse(connection *c, const sfe_error *reason);

/* Acts on an idle client, a finished reload or a drain. */
void connection_check(connection *c);

/* Nobody can read the replies of a client that has gone, so this drops its work. A RELOAD is still
 * carried out, since its effect outlasts the client. */
void connection_hang_up(connection *c);
