/* The sockets of clients that have been sent an ERROR. Closing one at once would fail the client's
 * next write, and some runtimes, such as Node.js, then drop the ERROR unread. So each stays open,
 * and its input is discarded, until the client closes it or a second has passed.
 * Any thread may add a socket. Only the loop's thread may call the other functions. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <uv.h>

typedef struct {
    pthread_mutex_t lock; /* guards the list, though `count` may be read without it */
    STAILQ_HEAD(, lingering_socket) sockets; /* oldest first */
    atomic_size_t count;
    uv_async_t wake;
    uv_timer_t sweep;
} lingerer;

/* `l` must be all zero. Its handles are closed with the loop. */
void linger_open(lingerer *l, uv_loop_t *loop);

/* Takes over `fd`, whose last message has been written. */
void linger_add(lingerer *l, int fd);

/* Closes the oldest socket early, if there is one. */
void linger_drop_oldest(lingerer *l);

/* Waits until the last socket is closed. No other thread may be adding one. */
void linger_wait(lingerer *l);
