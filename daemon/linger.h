/* The sockets of clients that have been sent an ERROR. Closing one at once would fail the client's
 * next write, and some runtimes, such as Node.js, then drop the ERROR unread. So each stays open,
 * and its input is discarded, until the client closes it or a second has passed.
 * These are for the loop's thread, unless they say otherwise. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <uv.h>

typedef struct {
    atomic_size_t count;  /* of sockets, for any thread */
    pthread_mutex_t lock; /* for `arrivals` */
    TAILQ_HEAD(, lingering_socket) arrivals, sockets;
    uv_async_t wake;
    uv_timer_t sweep;
} lingerer;

/* `l` is all zero. */
void linger_open(lingerer *l, uv_loop_t *loop);

/* Takes over `fd`, whose last message has been written. Any thread may call it. */
void linger_add(lingerer *l, int fd);

/* Frees a descriptor early, if it holds any. */
void linger_drop_oldest(lingerer *l);

/* Waits until the last socket is closed. No other thread may be adding one. */
void linger_close(lingerer *l);
