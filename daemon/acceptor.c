#include "daemon/acceptor.h"

#include "daemon/connection.h"
#include "daemon/log.h"
#include "dsp/simd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_UNOPENED = 16, /* a worker opens them all between two polls, while live streams wait */
    PAUSE_MS = 1,
    OWN_DESCRIPTORS = 24,
    DESCRIPTORS_PER_WORKER = 6,
    SPARE_REFUSED = 1024, /* sockets that may linger even when every connection is taken */
    WARNING_INTERVAL_MS = 60000,
};

bool acceptor_fit_descriptors(service *s, sfe_error *error) {
    const rlim_t others =
        (rlim_t)(OWN_DESCRIPTORS + SPARE_CONNECTIONS + DESCRIPTORS_PER_WORKER * s->workers);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return sfe_fail_system(error, "the limit on open files", "read");
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
        getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur <= others)
        return sfe_fail(error, SFE_E_SYSTEM, "the limit on open files (ulimit -n) must be over %ld",
                        (long)others);
    if (limit.rlim_cur - others < (rlim_t)s->limits.connections) {
        s->limits.connections = (long)(limit.rlim_cur - others);
        log_line(LOG_WARNING, "the limit of %ld open files lowers max-connections to %ld",
                 (long)limit.rlim_cur, s->limits.connections);
    }
    const size_t wanted = (size_t)s->limits.connections + SPARE_REFUSED;
    s->most_sockets = SPARE_CONNECTIONS + sfe_min(wanted, limit.rlim_cur - others);
    return true;
}

static void warn(acceptor *a, const sfe_error *reason) {
    const uint64_t now = uv_now(a->poll.loop);
    if (now < a->quiet_until)
        return;
    a->quiet_until = now + WARNING_INTERVAL_MS;
    log_line(LOG_WARNING, "turning clients away: %s", reason->text);
}

static worker *least_busy(const acceptor *a) {
    worker *best = a->workers;
    for (worker *w = best + 1; w < a->workers + a->service->workers; w++)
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
    return s->counts.connections_within_limit >= (uint64_t)s->limits.connections ||
           !service_check_memory(s, false, &(sfe_error){0});
}

/* One worker has all the connections that are past the limit, so that it can drop the oldest. */
static void admit(acceptor *a, int fd, bool is_over_limit) {
    service *s = a->service;
    const session fresh = {
        .service = s, .may_reload = may_reload(fd), .is_over_limit = is_over_limit};
    sfe_error reason;
    if (is_over_limit) {
        session_explain_full(s, &reason);
        warn(a, &reason);
    }
    if (!worker_adopt(is_over_limit ? a->workers : least_busy(a), fd, &fresh, &reason)) {
        warn(a, &reason);
        connection_reject(s, fd, &reason);
    }
}

/* Whether a worker is about to free a place, which is better waited for than refused. */
static bool expects_room(const acceptor *a) {
    bool expects = a->service->counts.control_connections >= SPARE_CONNECTIONS;
    for (long i = 0; !expects && i < a->service->workers; i++)
        expects = worker_has_hang_ups(&a->workers[i]);
    return expects || !is_full(a->service);
}

static void on_pause_over(uv_timer_t *pause) {
    acceptor_retry(pause->data);
}

static int accept_next(const acceptor *a) {
    return accept4(a->listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static void take_reserve(acceptor *a) {
    if (a->reserve < 0)
        a->reserve = fcntl(a->listening, F_DUPFD_CLOEXEC, 0);
}

/* A refused client never keeps a descriptor from a new one. */
static void make_room(acceptor *a) {
    service *s = a->service;
    if (s->counts.connections_open + s->refused.count >= s->most_sockets)
        linger_drop_oldest(&s->refused);
    take_reserve(a);
    if (a->reserve < 0) {
        linger_drop_oldest(&s->refused);
        take_reserve(a);
    }
}

/* libuv's own listener drops clients in silence when descriptors run out. */
static void on_accept(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    acceptor *a = poll->data;
    const bool is_over_limit = is_full(a->service);
    if (is_over_limit ? expects_room(a) : least_busy(a)->unopened >= MOST_UNOPENED) {
        uv_poll_stop(poll);
        uv_timer_start(&a->pause, on_pause_over, PAUSE_MS, 0);
        return;
    }
    make_room(a);
    int fd = accept_next(a);
    if (fd >= 0) {
        admit(a, fd, is_over_limit);
        return;
    }
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
        return;
    sfe_error reason;
    sfe_error_set_system(&reason, "the daemon", "take another connection");
    warn(a, &reason);
    if (a->reserve >= 0)
        close(a->reserve);
    a->reserve = -1;
    fd = accept_next(a);
    if (fd >= 0)
        connection_reject(a->service, fd, &reason);
    else
        uv_poll_stop(poll); /* or it would spin */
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
    acceptor_retry(a);
    return true;
}

void acceptor_retry(acceptor *a) {
    if (!a->service || uv_is_active((uv_handle_t *)&a->poll))
        return;
    take_reserve(a);
    uv_poll_start(&a->poll, UV_READABLE, on_accept);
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
    for (int i = 0;
         i < SOMAXCONN && poll(&(struct pollfd){.fd = listening, .events = POLLIN}, 1, 0) > 0;
         i++) {
        const int fd = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            return;
        connection_reject(s, fd, reason);
    }
}
