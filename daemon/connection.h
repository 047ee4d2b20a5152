/* One client's socket: its reads, its writes and its place among its worker's turns. But for the
 * last, these are for that worker's thread. */
#pragma once

#include "daemon/session.h"

#include <sys/queue.h>
#include <uv.h>

/* What the connections of one worker share. */
typedef struct {
    atomic_size_t load; /* how many they are, for any thread */
    service *service;
    uv_loop_t loop;
    int hang_ups; /* an epoll set of them all, for that event alone */
    TAILQ_HEAD(connections, connection) connections, control;
    struct connections busy;     /* waiting for a turn */
    struct connections prepared; /* live ones of this poll, to be encoded together */
    size_t joined;               /* those, and any that have closed since they joined */
    uv_idle_t turns;
    uv_check_t poll_end;

    /* Used by one connection at a time, so that a waiting connection holds no large buffer. */
    char received[61440];
    sfe_buffer replies;
} connection_set;

/* A connection reads only when its session needs input and all its replies are written. That is the
 * back-pressure: it holds at most one read and one turn's replies. */
typedef struct connection {
    int fd;
    uv_pipe_t pipe;
    connection_set *owner;
    TAILQ_ENTRY(connection) in_all, in_queue, in_control;
    struct connections *queue; /* the one that `in_queue` is in, or NULL */
    bool is_light;             /* as the session was at the last read */
    session session;
    session_state state;
    uv_write_t write;
    char *unwritten; /* NULL unless a write is pending */
    size_t unwritten_size;
    uint64_t active_ms; /* the loop's time at the last turn or write */
    uint64_t read_ns;   /* when the last read was made */
    int64_t credit_ns;
} connection;

/* Starts to serve one that has its descriptor, owner and session. */
void connection_open(connection_set *set, connection *c);

/* Both end it at once, the second with a reason for the client to read. The socket of one that has
 * had an ERROR goes on to linger. The loop frees the connection later. */
void connection_close(connection *c);
void connection_refuse(connection *c, const sfe_error *reason);

/* Acts on an idle client, a finished reload or a drain. */
void connection_check(connection *c);

/* That is the one request whose effect outlasts its client. */
bool connection_asks_for_reload(const connection *c);

/* Tells a client that no worker will serve why not, and takes over `fd`. */
void connection_reject(service *s, int fd, const sfe_error *reason);
