#include "daemon/acceptor.h"

#include "daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Connections past the limit, which may only ask for the status or a reload. */
    SPARE_CONNECTIONS = 8,
    OWN_DESCRIPTORS = 24,
    DESCRIPTORS_PER_WORKER = 5,
    WARNING_INTERVAL_MS = 60000,
};

bool door_fit_descriptors(service *s, sfe_error *error) {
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
    return true;
}

static void warn(door *d, const sfe_error *reason) {
    const uint64_t now = uv_now(d->poll.loop);
    if (now < d->quiet_until)
        return;
    d->quiet_until = now + WARNING_INTERVAL_MS;
    log_line(LOG_WARNING, "turning clients away: %s", reason->text);
}

static worker *least_busy(const door *d) {
    worker *best = d->workers;
    for (worker *w = best + 1; w < d->workers + d->service->workers; w++)
        best = w->load < best->load ? w : best;
    return best;
}

static bool may_reload(int fd) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

static void admit(door *d, int fd) {
    service *s = d->service;
    const uint64_t open = s->counts.connections_open, limit = (uint64_t)s->limits.connections;
    const session fresh = {.service = s, .may_reload = may_reload(fd), .is_spare = open >= limit};
    sfe_error reason;
    if (fresh.is_spare) {
        session_explain_full(s, &reason);
        warn(d, &reason);
    }
    if (open >= limit + SPARE_CONNECTIONS || !worker_adopt(least_busy(d), fd, &fresh, &reason)) {
        warn(d, &reason);
        worker_turn_away(s, fd, &reason);
    }
}

static int accept_next(const door *d) {
    return accept4(d->listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static void take_reserve(door *d) {
    if (d->reserve < 0)
        d->reserve = fcntl(d->listening, F_DUPFD_CLOEXEC, 0);
}

/* libuv's own listener drops clients in silence when descriptors run out. */
static void on_knock(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    door *d = poll->data;
    int fd = accept_next(d);
    if (fd >= 0) {
        admit(d, fd);
        return;
    }
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
        return;
    sfe_error reason;
    sfe_error_set_system(&reason, "the daemon", "take another connection");
    warn(d, &reason);
    if (d->reserve >= 0)
        close(d->reserve);
    d->reserve = -1;
    fd = accept_next(d);
    if (fd >= 0)
        worker_turn_away(d->service, fd, &reason);
    else
        uv_poll_stop(poll); /* or it would spin */
    take_reserve(d);
}

bool door_open(door *d, uv_loop_t *loop, int listening, service *s, worker *workers,
               sfe_error *error) {
    const int status = uv_poll_init(loop, &d->poll, listening);
    if (status != 0)
        return sfe_fail(error, SFE_E_SYSTEM, "cannot watch the socket: %s", uv_strerror(status));
    d->poll.data = d;
    d->service = s;
    d->workers = workers;
    d->listening = listening;
    d->reserve = -1;
    door_retry(d);
    return true;
}

void door_retry(door *d) {
    if (!d->service || uv_is_active((uv_handle_t *)&d->poll))
        return;
    take_reserve(d);
    uv_poll_start(&d->poll, UV_READABLE, on_knock);
}

void door_close(door *d) {
    if (!d->service)
        return;
    uv_close((uv_handle_t *)&d->poll, NULL);
    if (d->reserve >= 0)
        close(d->reserve);
    d->service = NULL;
}
