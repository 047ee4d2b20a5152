#include "daemon/linger.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* A socket is read once a sweep, so these also bound the bytes that a refused client can send. */
enum { LINGER_NS = 1000000000, SWEEP_MS = 10, SWEEP_BYTES = 65536 };

typedef struct lingering_socket {
    int fd;
    uint64_t deadline_ns;
    STAILQ_ENTRY(lingering_socket) link;
} lingering_socket;

/* The list must not be empty. */
static lingering_socket *pop(lingerer *l) {
    pthread_mutex_lock(&l->lock);
    lingering_socket *oldest = STAILQ_FIRST(&l->sockets);
    STAILQ_REMOVE_HEAD(&l->sockets, link);
    l->count--;
    pthread_mutex_unlock(&l->lock);
    return oldest;
}

static void push(lingerer *l, lingering_socket *newest) {
    pthread_mutex_lock(&l->lock);
    STAILQ_INSERT_TAIL(&l->sockets, newest, link);
    l->count++;
    pthread_mutex_unlock(&l->lock);
}

static void end(lingering_socket *lingering) {
    close(lingering->fd);
    free(lingering);
}

/* The lock is not held over a read, so that no worker waits for a sweep. */
static void sweep(lingerer *l) {
    for (size_t left = l->count; left > 0; left--) {
        lingering_socket *next = pop(l);
        char discarded[SWEEP_BYTES];
        const ssize_t size = recv(next->fd, discarded, sizeof discarded, MSG_DONTWAIT);
        const bool may_send_more = size > 0 || (size < 0 && errno == EAGAIN);
        if (may_send_more && uv_hrtime() < next->deadline_ns)
            push(l, next);
        else
            end(next);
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
    STAILQ_INIT(&l->sockets);
    /* Neither call can fail, since the loop has made their descriptors. */
    uv_async_init(loop, &l->wake, on_wake);
    uv_timer_init(loop, &l->sweep);
    l->wake.data = l->sweep.data = l;
}

void linger_add(lingerer *l, int fd) {
    shutdown(fd, SHUT_WR);
    lingering_socket *newest = malloc(sizeof *newest);
    if (!newest) {
        close(fd);
        return;
    }
    *newest = (lingering_socket){.fd = fd, .deadline_ns = uv_hrtime() + LINGER_NS};
    push(l, newest);
    uv_async_send(&l->wake);
}

void linger_drop_oldest(lingerer *l) {
    if (l->count > 0)
        end(pop(l));
}

void linger_wait(lingerer *l) {
    for (sweep(l); l->count > 0; sweep(l))
        uv_sleep(SWEEP_MS);
}
