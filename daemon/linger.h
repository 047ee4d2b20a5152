/* The sockets of clients that have been sent an ERROR. Closing one at once would fail the client's
 * next write, and some runtimes, such as Node.js, then drop the ERROR unread. So each stays open,
 * and its input is discarded, until the client closes it or a second has passed.
 * Any thread may add a socket. Only the loop's thread may call the other functions. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <uv.h>

enum { MAX_LINGERING = 1024 };

typedef struct {
    int fd;
    uint64_t deadline_ns;
} lingering_socket;

typedef struct {
    pthread_mutex_t lock; /* guards the ring, though `count` may be read without it */
    lingering_socket ring[MAX_LINGERING];
    size_t oldest;
    atomic_size_t count;
    uv_async_t wake;
    uv_timer_t sweep;
} lingerer;

/* `l` must be all zero. Its handles are closed with the loop. */
void linger_open(lingerer *l, uv_loop_t *loop);

/* Takes over `fd`, whose last message has been written. A full ring closes its oldest socket. */
void linger_add(lingerer *l, int fd);

/* Closes the oldest socket early, if there is one. */
void linger_drop_oldest(lingerer *l);

/* Waits until the last socket is closed. No other thread may be adding one. */
void linger_wait(lingerer *l);
