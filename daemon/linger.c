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
    TAILQ_ENTRY(lingering_socket) in_list;
} lingering_socket;

static void take_arrivals(lingerer *l) {
    pthread_mutex_lock(&l->lock);
    TAILQ_CONCAT(&l->sockets, &l->arrivals, in_list);
    pthread_mutex_unlock(&l->lock);
}

static void drop(lingerer *l, lingering_socket *s) {
    TAILQ_REMOVE(&l->sockets, s, in_list);
    close(s->fd);
    free(s);
    l->count--;
}

/* Returns whether the client may send more. */
static bool discard_input(int fd) {
    char input[SWEEP_BYTES];
    const ssize_t size = recv(fd, input, sizeof input, MSG_DONTWAIT);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

/* Returns whether any socket is left. */
static bool sweep(lingerer *l) {
    const uint64_t now = uv_hrtime();
    take_arrivals(l);
    for (lingering_socket *s = TAILQ_FIRST(&l->sockets), *next; s; s = next) {
        next = TAILQ_NEXT(s, in_list);
        if (!discard_input(s->fd) || now >= s->deadline_ns)
            drop(l, s);
    }
    return l->count > 0;
}

static void on_sweep(uv_timer_t *timer) {
    if (!sweep(timer->data))
        uv_timer_stop(timer);
}

static void on_wake(uv_async_t *wake) {
    lingerer *l = wake->data;
    if (!uv_is_active((uv_handle_t *)&l->sweep))
        uv_timer_start(&l->sweep, on_sweep, 0, SWEEP_MS);
}

void linger_open(lingerer *l, uv_loop_t *loop) {
    pthread_mutex_init(&l->lock, NULL);
    TAILQ_INIT(&l->arrivals);
    TAILQ_INIT(&l->sockets);
    /* Neither can fail: the loop has made their descriptors. */
    uv_async_init(loop, &l->wake, on_wake);
    uv_timer_init(loop, &l->sweep);
    l->wake.data = l->sweep.data = l;
}

void linger_add(lingerer *l, int fd) {
    lingering_socket *s = malloc(sizeof *s);
    if (!s) {
        close(fd);
        return;
    }
    *s = (lingering_socket){.fd = fd, .deadline_ns = uv_hrtime() + LINGER_NS};
    shutdown(fd, SHUT_WR);
    l->count++;
    pthread_mutex_lock(&l->lock);
    TAILQ_INSERT_TAIL(&l->arrivals, s, in_list);
    pthread_mutex_unlock(&l->lock);
    uv_async_send(&l->wake);
}

void linger_drop_oldest(lingerer *l) {
    take_arrivals(l);
    if (!TAILQ_EMPTY(&l->sockets))
        drop(l, TAILQ_FIRST(&l->sockets));
}

void linger_close(lingerer *l) {
    while (sweep(l))
        uv_sleep(SWEEP_MS);
    uv_close((uv_handle_t *)&l->wake, NULL);
    uv_close((uv_handle_t *)&l->sweep, NULL);
}
