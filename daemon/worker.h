/* A thread with one libuv loop and its connections. A frame costs microseconds, so it is computed
 * on the loop, at once for a live client. All other work waits in a queue, for bounded turns. These
 * are for other threads. */
#ifndef SFE_DAEMON_WORKER_H
#define SFE_DAEMON_WORKER_H

#include "daemon/session.h"

#include <sys/queue.h>
#include <uv.h>

/* Connections past the limit, which may only ask for the status or a reload. */
enum { CONTROL_CONNECTIONS = 8 };

typedef struct {
    atomic_size_t load;     /* connections */
    atomic_size_t unopened; /* those of them that it has yet to see */
    atomic_bool heartbeat;  /* set at each wake-up */

    pthread_mutex_t lock; /* for the next two */
    TAILQ_HEAD(, connection) arrivals;
    bool must_stop;

    service *service;
    pthread_t thread;
    uv_loop_t loop;
    uv_async_t wake;
    uv_idle_t turns;
    int hang_ups; /* an epoll set of all its connections, for that event alone */
    uv_poll_t hang_up_poll;
    TAILQ_HEAD(connections, connection) connections, control;
    struct connections busy;     /* waiting for a turn */
    struct connections prepared; /* live ones of this poll, to be encoded together at its end */
    uv_check_t poll_end;
    atomic_bool must_check_connections;

    /* Used by one connection at a time, so that a waiting connection holds no large buffer. */
    char received[61440];
    sfe_buffer replies;
} worker;

/* `w` is all zero. After a failure it needs no stopping. */
bool worker_start(worker *w, service *s, sfe_error *error);

/* Serves the client at `fd`, a non-blocking socket that stays the caller's only on failure. */
bool worker_adopt(worker *w, int fd, const session *fresh, sfe_error *error);

/* Whether a client has closed its connection, which the worker is about to drop. */
bool worker_has_hang_ups(const worker *w);

/* Has the worker check idle clients, finished reloads and a drain. It has no timer of its own,
 * so a chunk of audio costs it nothing but a read and a write. */
void worker_wake(worker *w);

/* Tells every client that the daemon is stopping, and waits for the thread to end. */
void worker_stop(worker *w);

#endif
