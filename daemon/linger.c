#include "daemon/linger.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

/* A socket is read once a sweep, so these also bound the bytes that a refused client can send. */
enum { LINGER_NS = 1000000000, SWEEP_MS = 10, SWEEP_BYTES = 65536 };

/* The caller holds the lock, and the ring is not empty. */
static lingering_socket pop(lingerer *l) {
    const lingering_socket oldest = l->ring[l->oldest];
    l->oldest = (l->oldest + 1) % MAX_LINGERING;
    l->count--;
    return oldest;
}

static void push(lingerer *l, lingering_socket newest) {
    pthread_mutex_lock(&l->lock);
    if (l->count == MAX_LINGERING)
        close(pop(l).fd);
    l->ring[(l->oldest + l->count++) % MAX_LINGERING] = newest;
    pthread_mutex_unlock(&l->lock);
}

/* The lock is not held over a read, so that no worker waits for a sweep. */
static void sweep(lingerer *l) {
    for (size_t left = l->count; left > 0; left--) {
        pthread_mutex_lock(&l->lock);
        const lingering_socket next = pop(l);
        pthread_mutex_unlock(&l->lock);
        char discarded[SWEEP_BYTES];
        const ssize_t size = recv(next.fd, discarded, sizeof discarded, MSG_DONTWAIT);
        const bool may_send_more = size > 0 || (size < 0 && errno == EAGAIN);
        if (may_send_more && uv_hrtime() < next.deadline_ns)
            push(l, next);
        else
            close(next.fd);
    }
}

static void on_sweep(uv_timer_t *timer) {
    lingerer *l = timer->data;
    sweep(l);
    if (l->count == 0)
        uv_timer_stop(timer);
}

static void on_wake(uv_async_t *wake) {
    lingerer *l = wake->data;
    if (!uv_is_active((uv_handle_t *)&l->sweep))
        uv_timer_start(&l->sweep, on_sweep, 0, SWEEP_MS);
}

void linger_open(lingerer *l, uv_loop_t *loop) {
    pthread_mutex_init(&l->lock, NULL);
    /* Neither call can fail, since the loop has made their descriptors. */
    uv_async_init(loop, &l->wake, on_wake);
    uv_timer_init(loop, &l->sweep);
    l->wake.data = l->sweep.data = l;
}

void linger_add(lingerer *l, int fd) {
    shutdown(fd, SHUT_WR);
    push(l, (lingering_socket){.fd = fd, .deadline_ns = uv_hrtime() + LINGER_NS});
    uv_async_send(&l->wake);
}

void linger_drop_oldest(lingerer *l) {
    pthread_mutex_lock(&l->lock);
    if (l->count > 0)
        close(pop(l).fd);
    pthread_mutex_unlock(&l->lock);
}

void linger_wait(lingerer *l) {
    for (sweep(l); l->count > 0; sweep(l))
        uv_sleep(SWEEP_MS);
}
