#include "daemon/acceptor.h"

#include "daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAX_UNOPENED = 16, /* A worker opens them all between two polls, while live streams wait. */
    BUSY_PAUSE_MS = 1,
    FAILED_PAUSE_MS = 500,
    ROOM_FOR_REFUSED = 1024, /* beside a full daemon's connections */
    OWN_DESCRIPTORS = 24,
    DESCRIPTORS_PER_WORKER = 6,
    WARNING_INTERVAL_MS = 60000,
};

static void on_accept(uv_poll_t *poll, int status, int events);

bool acceptor_fit_descriptors(service *s, sfe_error *error) {
    const size_t reserved =
        OWN_DESCRIPTORS + SPARE_CONNECTIONS + DESCRIPTORS_PER_WORKER * (size_t)s->settings.workers;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return sfe_fail_system(error, "the limit on open files", "read");
    const struct rlimit raised = {.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
    const size_t files = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
    if (files <= reserved)
        return sfe_fail(error, SFE_E_SYSTEM, "the limit on open files (ulimit -n) must be over %zu",
                        reserved);
    s->connection_limit = sfe_min((size_t)s->settings.max_connections, files - reserved);
    s->socket_limit =
        sfe_min(s->connection_limit + ROOM_FOR_REFUSED, files - reserved) + SPARE_CONNECTIONS;
    if (s->connection_limit < (size_t)s->settings.max_connections)
        log_line(LOG_WARNING, "the limit of %zu open files lowers max-connections to %zu", files,
                 s->connection_limit);
    return true;
}

/* Tells a client that no worker will serve why not, and takes over `fd`. */
static void reject(service *s, int fd, const sfe_error *reason) {
    s->counts.errors[fault_of(reason->code)]++;
    const refusal message = refusal_of(fault_of(reason->code), reason->text);
    send(fd, &message, refusal_size(&message), MSG_NOSIGNAL);
    linger_add(&s->refused, fd);
}

static void warn(acceptor *a, const sfe_error *reason) {
    const uint64_t now = uv_now(a->poll.loop);
    if (now < a->quiet_until_ms)
        return;
    a->quiet_until_ms = now + WARNING_INTERVAL_MS;
    log_line(LOG_WARNING, "turning clients away: %s", reason->text);
}

static worker *least_busy(const acceptor *a) {
    worker *best = a->workers;
    for (worker *w = best + 1; w < a->workers + a->service->settings.workers; w++)
        best = w->set.load < best->set.load ? w : best;
    return best;
}

static bool may_reload(int fd) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

static bool is_full(const service *s) {
    return s->counts.connections_within_limit >= s->connection_limit ||
           !service_check_memory(s, false, &(sfe_error){0});
}

/* One worker has all the connections that are past the limit, so that it can drop the oldest. */
static void admit(acceptor *a, int fd, bool is_over_limit) {
    service *s = a->service;
    const session fresh = {
        .service = s, .may_reload = may_reload(fd), .is_over_limit = is_over_limit};
    sfe_error reason;
    if (is_over_limit) {
        service_explain_full(s, &reason);
        warn(a, &reason);
    }
    if (!worker_adopt(is_over_limit ? a->workers : least_busy(a), fd, &fresh, &reason)) {
        warn(a, &reason);
        reject(s, fd, &reason);
    }
}

/* Whether a worker is about to free a place, which is better waited for than refused. */
static bool expects_room(const acceptor *a) {
    for (long i = 0; i < a->service->settings.workers; i++)
        if (worker_has_hang_ups(&a->workers[i]))
            return true;
    return a->service->counts.control_connections >= SPARE_CONNECTIONS || !is_full(a->service);
}

static int accept_client(int listening) {
    return accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static bool take_reserve(acceptor *a) {
    if (a->reserve < 0)
        a->reserve = fcntl(a->listening, F_DUPFD_CLOEXEC, 0);
    return a->reserve >= 0;
}

static void resume(uv_timer_t *pause) {
    acceptor *a = pause->data;
    take_reserve(a);
    uv_poll_start(&a->poll, UV_READABLE, on_accept);
}

static void pause_for(acceptor *a, uint64_t milliseconds) {
    uv_poll_stop(&a->poll);
    uv_timer_start(&a->pause, resume, milliseconds, 0);
}

/* Gives up the reserve, to tell the client why accepting has just failed. */
static void reject_with_reserve(acceptor *a) {
    sfe_error reason;
    sfe_error_set_system(&reason, "the daemon", "take another connection");
    warn(a, &reason);
    if (a->reserve >= 0)
        close(a->reserve);
    a->reserve = -1;
    const int fd = accept_client(a->listening);
    if (fd >= 0)
        reject(a->service, fd, &reason);
    else
        pause_for(a, FAILED_PAUSE_MS);
}

/* libuv's own listener is not used, since it drops clients in silence when descriptors run out. */
static void on_accept(uv_poll_t *poll, int status SFE_UNUSED, int events SFE_UNUSED) {
    acceptor *a = poll->data;
    service *s = a->service;
    const bool is_over_limit = is_full(s);
    const bool must_wait =
        is_over_limit ? expects_room(a) : least_busy(a)->unopened >= MAX_UNOPENED;
    if (must_wait) {
        pause_for(a, BUSY_PAUSE_MS);
        return;
    }
    /* A refused client never keeps a descriptor from a new one. */
    const size_t sockets = s->counts.connections_open + s->refused.count;
    if (sockets >= s->socket_limit || !take_reserve(a)) {
        linger_drop_oldest(&s->refused);
        take_reserve(a);
    }
    const int fd = accept_client(a->listening);
    if (fd >= 0)
        admit(a, fd, is_over_limit);
    else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
        reject_with_reserve(a);
}

bool acceptor_open(acceptor *a, uv_loop_t *loop, int listening, service *s, worker *workers,
                   sfe_error *error) {
    const int status = uv_poll_init(loop, &a->poll, listening);
    if (status != 0)
        return sfe_fail(error, SFE_E_SYSTEM, "cannot watch the socket: %s", uv_strerror(status));
    uv_timer_init(loop, &a->pause);
    a->poll.data = a->pause.data = a;
    a->service = s;
    a->workers = workers;
    a->listening = listening;
    a->reserve = -1;
    resume(&a->pause);
    return true;
}

void acceptor_close(acceptor *a) {
    if (!a->service)
        return;
    uv_close((uv_handle_t *)&a->poll, NULL);
    uv_close((uv_handle_t *)&a->pause, NULL);
    if (a->reserve >= 0)
        close(a->reserve);
    a->service = NULL;
}

void acceptor_reject_waiting(int listening, service *s, const sfe_error *reason) {
    if (fcntl(listening, F_SETFL, O_NONBLOCK) != 0)
        return;
    for (int i = 0; i < SOMAXCONN; i++) {
        const int fd = accept_client(listening);
        if (fd < 0)
            return;
        reject(s, fd, reason);
    }
}
