/* A thread with one libuv loop and its connections. A frame costs microseconds, so it is computed
 * on the loop, at once for a live client. All other work waits in a queue, for bounded turns. Only
 * the main thread may call these functions, except that any thread may wake a worker. */
#pragma once

#include "daemon/connection.h"

typedef struct {
    connection_set set;
    atomic_size_t unopened; /* the number of arrivals */
    atomic_bool heartbeat;  /* set at each wake-up */
    atomic_bool must_check_connections, must_stop;

    pthread_mutex_t lock; /* guards `arrivals` */
    struct connections arrivals;

    pthread_t thread;
    uv_async_t wake;
    uv_poll_t hang_up_poll;
} worker;

/* `w` must be all zero. After a failure it needs no stopping. */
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

/* Closes a loop that is not running, and every handle that it still has. */
void close_loop(uv_loop_t *loop);
