#include "daemon/worker.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static void open_arrivals(worker *w) {
    struct connections arrived = TAILQ_HEAD_INITIALIZER(arrived);
    pthread_mutex_lock(&w->lock);
    TAILQ_CONCAT(&arrived, &w->arrivals, in_all);
    w->unopened = 0;
    pthread_mutex_unlock(&w->lock);
    for (connection *c = TAILQ_FIRST(&arrived), *next; c; c = next) {
        next = TAILQ_NEXT(c, in_all);
        connection_open(c);
    }
}

static void on_hang_up(uv_poll_t *poll, int status SFE_UNUSED, int events SFE_UNUSED) {
    worker *w = poll->data;
    struct epoll_event gone[256];
    const int count = epoll_wait(w->set.hang_ups, gone, SFE_COUNT(gone), 0);
    for (int i = 0; i < count; i++)
        connection_hang_up(gone[i].data.ptr);
}

static void on_wake(uv_async_t *wake) {
    worker *w = wake->data;
    w->heartbeat = true;
    open_arrivals(w);
    if (w->must_stop) {
        uv_stop(wake->loop);
    } else if (atomic_exchange(&w->must_check_connections, false)) {
        for (connection *c = TAILQ_FIRST(&w->set.connections), *next; c; c = next) {
            next = TAILQ_NEXT(c, in_all);
            connection_check(c);
        }
    }
}

static void *run(void *argument) {
    static const sfe_error reason = {SFE_E_STOPPED,
                                     "the daemon is stopping, and the drain time is over"};
    worker *w = argument;
    uv_run(&w->set.loop, UV_RUN_DEFAULT);
    open_arrivals(w);
    while (!TAILQ_EMPTY(&w->set.connections))
        connection_refuse(TAILQ_FIRST(&w->set.connections), &reason);
    return NULL;
}

static void close_handle(uv_handle_t *handle, void *unused SFE_UNUSED) {
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void close_loop(uv_loop_t *loop) {
    uv_walk(loop, close_handle, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

static void release(worker *w) {
    close_loop(&w->set.loop);
    if (w->set.hang_ups >= 0)
        close(w->set.hang_ups);
    sfe_buffer_free(&w->set.replies);
}

static bool start_thread(worker *w, sfe_error *error) {
    w->set.hang_ups = epoll_create1(EPOLL_CLOEXEC);
    if (w->set.hang_ups < 0 || uv_poll_init(&w->set.loop, &w->hang_up_poll, w->set.hang_ups) != 0)
        return sfe_fail_system(error, "worker", "start");
    uv_poll_start(&w->hang_up_poll, UV_READABLE, on_hang_up);
    if (!sfe_buffer_room(&w->set.replies, SESSION_REPLY_ROOM, error))
        return false;
    errno = pthread_create(&w->thread, NULL, run, w);
    return errno == 0 || sfe_fail_system(error, "worker", "start a thread");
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
    /* None of these can fail, since the loop has made their descriptors. */
    uv_async_init(&w->set.loop, &w->wake, on_wake);
    uv_idle_init(&w->set.loop, &w->set.turns);
    uv_check_init(&w->set.loop, &w->set.poll_end);
    w->wake.data = w->hang_up_poll.data = w;
    w->set.turns.data = w->set.poll_end.data = &w->set;
    if (start_thread(w, error))
        return true;
    release(w);
    return false;
}

bool worker_adopt(worker *w, int fd, const session *fresh, sfe_error *error) {
    connection *c = sfe_allocated(malloc(sizeof *c), error);
    if (!c)
        return false;
    *c = (connection){.fd = fd, .owner = &w->set, .session = *fresh};
    if (epoll_ctl(w->set.hang_ups, EPOLL_CTL_ADD, fd, &(struct epoll_event){.data.ptr = c}) != 0) {
        sfe_error_set_system(error, "the daemon", "take another connection");
        free(c);
        return false;
    }
    counters *counts = &w->set.service->counts;
    counts->connections++;
    counts->connections_open++;
    counts->connections_within_limit += !fresh->is_over_limit;
    counts->control_connections += fresh->is_over_limit;
    w->set.load++;
    pthread_mutex_lock(&w->lock);
    w->unopened++;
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
    w->must_stop = true;
    uv_async_send(&w->wake);
    pthread_join(w->thread, NULL);
    release(w);
}
