#include "daemon/acceptor.h"

#include "daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Connections past the limit, which may only ask for the status or a reload. */
    CONTROL_CONNECTIONS = 8,
    OWN_DESCRIPTORS = 24,
    DESCRIPTORS_PER_WORKER = 5,
    WARNING_INTERVAL_MS = 60000,
};

bool acceptor_fit_descriptors(service *s, sfe_error *error) {
    const rlim_t others =
        (rlim_t)(OWN_DESCRIPTORS + CONTROL_CONNECTIONS + DESCRIPTORS_PER_WORKER * s->workers);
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
        best = w->load < best->load ? w : best;
    return best;
}

static bool may_reload(int fd) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

static void admit(acceptor *a, int fd) {
    service *s = a->service;
    const uint64_t open = s->counts.connections_open, limit = (uint64_t)s->limits.connections;
    const session fresh = {
        .service = s, .may_reload = may_reload(fd), .is_over_limit = open >= limit};
    sfe_error reason;
    if (fresh.is_over_limit) {
        session_explain_full(s, &reason);
        warn(a, &reason);
    }
    if (open >= limit + CONTROL_CONNECTIONS || !worker_adopt(least_busy(a), fd, &fresh, &reason)) {
        warn(a, &reason);
        worker_reject(s, fd, &reason);
    }
}

static int accept_next(const acceptor *a) {
    return accept4(a->listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static void take_reserve(acceptor *a) {
    if (a->reserve < 0)
        a->reserve = fcntl(a->listening, F_DUPFD_CLOEXEC, 0);
}

/* libuv's own listener drops clients in silence when descriptors run out. */
static void on_accept(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    acceptor *a = poll->data;
    int fd = accept_next(a);
    if (fd >= 0) {
        admit(a, fd);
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
        worker_reject(a->service, fd, &reason);
    else
        uv_poll_stop(poll); /* or it would spin */
    take_reserve(a);
}

bool acceptor_open(acceptor *a, uv_loop_t *loop, int listening, service *s, worker *workers,
                   sfe_error *error) {
    const int status = uv_poll_init(loop, &a->poll, listening);
    if (status != 0)
        return sfe_fail(error, SFE_E_SYSTEM, "cannot watch the socket: %s", uv_strerror(status));
    a->poll.data = a;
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
    if (a->reserve >= 0)
        close(a->reserve);
    a->service = NULL;
}
