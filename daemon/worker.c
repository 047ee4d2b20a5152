#include "daemon/worker.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Returns whether the worker must stop. */
static bool take_arrivals(worker *w) {
    TAILQ_HEAD(, connection) arrived = TAILQ_HEAD_INITIALIZER(arrived);
    pthread_mutex_lock(&w->lock);
    TAILQ_CONCAT(&arrived, &w->arrivals, in_all);
    w->unopened = 0;
    const bool must_stop = w->must_stop;
    pthread_mutex_unlock(&w->lock);
    for (connection *c = TAILQ_FIRST(&arrived), *next; c; c = next) {
        next = TAILQ_NEXT(c, in_all);
        connection_open(&w->set, c);
    }
    return must_stop;
}

/* Nobody can read the answers, so the work that such a connection still holds is not done. */
static void on_hang_up(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    worker *w = poll->data;
    struct epoll_event gone[256];
    const int count = epoll_wait(w->set.hang_ups, gone, SFE_COUNT(gone), 0);
    take_arrivals(w);
    for (int i = 0; i < count; i++) {
        connection *c = gone[i].data.ptr;
        if (!uv_is_closing((uv_handle_t *)&c->pipe) && connection_asks_for_reload(c))
            epoll_ctl(w->set.hang_ups, EPOLL_CTL_DEL, c->fd, NULL);
        else
            connection_close(c);
    }
}

static void close_all(worker *w) {
    sfe_error reason;
    sfe_error_set(&reason, SFE_E_STOPPED, "the daemon is stopping, and the drain time is over");
    while (!TAILQ_EMPTY(&w->set.connections))
        connection_refuse(TAILQ_FIRST(&w->set.connections), &reason);
    uv_close((uv_handle_t *)&w->set.turns, NULL);
    uv_close((uv_handle_t *)&w->set.poll_end, NULL);
    if (w->hang_up_poll.data)
        uv_close((uv_handle_t *)&w->hang_up_poll, NULL);
    uv_close((uv_handle_t *)&w->wake, NULL);
}

static void on_wake(uv_async_t *wake) {
    worker *w = wake->data;
    w->heartbeat = true;
    if (take_arrivals(w)) {
        close_all(w);
    } else if (atomic_exchange(&w->must_check_connections, false)) {
        for (connection *c = TAILQ_FIRST(&w->set.connections), *next; c; c = next) {
            next = TAILQ_NEXT(c, in_all);
            connection_check(c);
        }
    }
}

static void *run(void *argument) {
    worker *w = argument;
    uv_run(&w->set.loop, UV_RUN_DEFAULT);
    return NULL;
}

static void release(worker *w) {
    uv_loop_close(&w->set.loop);
    if (w->set.hang_ups >= 0)
        close(w->set.hang_ups);
    sfe_buffer_free(&w->set.replies);
}

static bool watch_hang_ups(worker *w, sfe_error *error) {
    w->set.hang_ups = epoll_create1(EPOLL_CLOEXEC);
    if (w->set.hang_ups < 0 || uv_poll_init(&w->set.loop, &w->hang_up_poll, w->set.hang_ups) != 0)
        return sfe_fail_system(error, "worker", "start");
    w->hang_up_poll.data = w;
    uv_poll_start(&w->hang_up_poll, UV_READABLE, on_hang_up);
    return true;
}

bool worker_start(worker *w, service *s, sfe_error *error) {
    w->set.service = s;
    pthread_mutex_init(&w->lock, NULL);
    TAILQ_INIT(&w->arrivals);
    TAILQ_INIT(&w->set.connections);
    TAILQ_INIT(&w->set.busy);
    TAILQ_INIT(&w->set.prepared);
    TAILQ_INIT(&w->set.control);
    errno = -uv_loop_init(&w->set.loop);
    if (errno)
        return sfe_fail_system(error, "worker", "start");
    /* None can fail: the loop has made their descriptors. */
    uv_async_init(&w->set.loop, &w->wake, on_wake);
    uv_idle_init(&w->set.loop, &w->set.turns);
    uv_check_init(&w->set.loop, &w->set.poll_end);
    w->wake.data = w;
    w->set.turns.data = w->set.poll_end.data = &w->set;
    if (watch_hang_ups(w, error) && sfe_buffer_room(&w->set.replies, SESSION_REPLY_ROOM, error)) {
        errno = pthread_create(&w->thread, NULL, run, w);
        if (!errno)
            return true;
        sfe_error_set_system(error, "worker", "start a thread");
    }
    close_all(w);
    run(w);
    release(w);
    return false;
}

bool worker_adopt(worker *w, int fd, const session *fresh, sfe_error *error) {
    connection *c = sfe_allocated(malloc(sizeof *c), error);
    if (!c)
        return false;
    *c = (connection){.fd = fd, .owner = &w->set, .session = *fresh};
    /* Under the lock, so that a hang-up is never seen before the arrival. */
    pthread_mutex_lock(&w->lock);
    if (epoll_ctl(w->set.hang_ups, EPOLL_CTL_ADD, fd, &(struct epoll_event){.data.ptr = c}) != 0) {
        sfe_error_set_system(error, "the daemon", "take another connection");
        pthread_mutex_unlock(&w->lock);
        free(c);
        return false;
    }
    w->set.load++;
    w->unopened++;
    w->set.service->counts.connections++;
    w->set.service->counts.connections_open++;
    w->set.service->counts.connections_within_limit += !fresh->is_over_limit;
    w->set.service->counts.control_connections += fresh->is_over_limit;
    TAILQ_INSERT_TAIL(&w->arrivals, c, in_all);
    pthread_mutex_unlock(&w->lock);
    uv_async_send(&w->wake);
    return true;
}

bool worker_has_hang_ups(const worker *w) {
    return poll(&(struct pollfd){.fd = w->set.hang_ups, .events = POLLIN}, 1, 0) > 0;
}

void worker_wake(worker *w) {
    w->must_check_connections = true;
    uv_async_send(&w->wake);
}

void worker_stop(worker *w) {
    pthread_mutex_lock(&w->lock); /* held over the call, since the worker then closes the handle */
    w->must_stop = true;
    uv_async_send(&w->wake);
    pthread_mutex_unlock(&w->lock);
    pthread_join(w->thread, NULL);
    release(w);
}
