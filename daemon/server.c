#include "daemon/server.h"

#include "daemon/acceptor.h"
#include "daemon/listener.h"
#include "daemon/log.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

enum { TICK_MS = 500, DRAIN_TICK_MS = 10, STUCK_TICKS = 4, LAST_SECONDS = 10 };

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP};

typedef struct {
    const command_line *given;
    service service;
    worker *workers;
    long workers_started;
    listener listener;
    acceptor acceptor;

    uv_loop_t loop;
    uv_signal_t signals[SFE_COUNT(signal_numbers)];
    uv_timer_t tick;
    bool has_watchdog;
    uint64_t missed_ticks; /* ticks in a row that some worker has not answered */
    uint64_t drain_deadline;
    char status[128]; /* as last told to systemd */
} server;

static void wake_workers(void *user) {
    server *s = user;
    for (long i = 0; i < s->workers_started; i++)
        worker_wake(&s->workers[i]);
}

static void log_models(const server *s) {
    const model_list *list = &s->service.models.list;
    for (size_t i = 0; i < list->count; i++) {
        const sfe_model *model = list->entries[i].shared->model;
        log_line(LOG_INFO, "serving model %s (id %.12s) on %s with the %s kernel",
                 list->entries[i].name, model->id, s->listener.address.sun_path,
                 model->kernel->name);
    }
}

static bool reload(void *user, sfe_error *error) {
    server *s = user;
    settings fresh;
    sd_notify(0, "RELOADING=1");
    const bool is_loaded =
        settings_read(&fresh, s->given, error) && registry_load(&s->service.models, &fresh, error);
    if (is_loaded) {
        s->service.needs_restart = settings_changes(&s->service.settings, &fresh);
        s->service.counts.reloads_succeeded++;
        log_models(s);
        if (s->service.needs_restart)
            log_line(LOG_WARNING, "a reload changes only models; the other changes need a restart");
    } else {
        s->service.counts.reloads_failed++;
        sfe_error_locate(error, "reload failed, and the old models are still served");
        log_line(LOG_ERR, "%s", error->text);
    }
    sd_notify(0, "READY=1");
    return is_loaded;
}

static void notify_status(server *s) {
    const counters *counts = &s->service.counts;
    char status[sizeof s->status];
    snprintf(status, sizeof status, "STATUS=%s; streams: %" PRIu64 " open, %" PRIu64 " completed",
             s->service.is_draining ? "Draining" : "Serving", (uint64_t)counts->streams_open,
             (uint64_t)counts->streams_completed);
    if (strcmp(status, s->status) != 0)
        sd_notify(0, status);
    memcpy(s->status, status, sizeof status);
}

/* The watchdog is fed only when every worker has answered a wake-up since it was last fed. */
static void check_workers(server *s) {
    for (long i = 0; i < s->workers_started; i++) {
        if (s->workers[i].heartbeat)
            continue;
        if (++s->missed_ticks == STUCK_TICKS && !s->service.is_draining)
            log_line(LOG_WARNING, "worker %ld is not answering", i);
        return;
    }
    s->missed_ticks = 0;
    for (long i = 0; i < s->workers_started; i++)
        s->workers[i].heartbeat = false;
    if (s->has_watchdog)
        sd_notify(0, "WATCHDOG=1");
}

static void on_tick(uv_timer_t *tick) {
    server *s = tick->loop->data;
    check_workers(s);
    wake_workers(s);
    notify_status(s);
    const bool is_drained =
        s->service.counts.connections_open == 0 || uv_now(&s->loop) >= s->drain_deadline;
    if (s->service.is_draining && is_drained)
        uv_stop(&s->loop);
}

static void drain(server *s) {
    const long seconds = s->service.settings.drain_seconds;
    const uint64_t streams = s->service.counts.streams_open;
    acceptor_close(&s->acceptor);
    listener_close(&s->listener);
    s->service.is_draining = true;
    s->drain_deadline = uv_now(&s->loop) + 1000 * (uint64_t)seconds;
    sd_notifyf(0, "STOPPING=1\nEXTEND_TIMEOUT_USEC=%ld000000", seconds + LAST_SECONDS);
    if (streams > 0)
        log_line(LOG_INFO, "stopping: waiting up to %ld s for open streams (%" PRIu64 ")", seconds,
                 streams);
    uv_timer_start(&s->tick, on_tick, 0, DRAIN_TICK_MS);
}

static void on_signal(uv_signal_t *handle, int number) {
    server *s = handle->loop->data;
    if (number == SIGHUP)
        reloader_request(&s->service.reloader);
    else if (s->service.is_draining)
        uv_stop(&s->loop);
    else
        drain(s);
}

static bool start_threads(server *s, sfe_error *error) {
    const long count = s->service.settings.workers;
    s->workers = sfe_allocated(calloc((size_t)count, sizeof *s->workers), error);
    if (!s->workers)
        return false;
    for (; s->workers_started < count; s->workers_started++)
        if (!worker_start(&s->workers[s->workers_started], &s->service, error))
            return false;
    s->service.reloader = (reloader){.reload = reload, .finished = wake_workers, .user = s};
    return reloader_start(&s->service.reloader, error);
}

static bool start(server *s, sfe_error *error) {
    settings *chosen = &s->service.settings;
    if (!settings_read(chosen, s->given, error))
        return false;
    s->service.began_ns = uv_hrtime();
    if (!acceptor_fit_descriptors(&s->service, error))
        return false;
    if (!registry_load(&s->service.models, chosen, error))
        return false;
    if (!start_threads(s, error))
        return false;
    if (!listener_open(&s->listener, chosen->socket, chosen->socket_mode, error))
        return false;
    if (!acceptor_open(&s->acceptor, &s->loop, s->listener.fd, &s->service, s->workers, error))
        return false;

    uint64_t watchdog_us;
    s->has_watchdog = sd_watchdog_enabled(0, &watchdog_us) > 0;
    const uint64_t tick_ms = s->has_watchdog ? sfe_min(TICK_MS, watchdog_us / 4000 + 1) : TICK_MS;
    uv_timer_start(&s->tick, on_tick, 0, tick_ms);
    log_models(s);
    sd_notify(0, "READY=1");
    return true;
}

/* Clients left waiting on systemd's socket would have it start the daemon again, for ever. */
static void report_failed_start(server *s, const sfe_error *error) {
    sfe_error reason;
    sd_notifyf(0, "STATUS=%s", error->text);
    sfe_error_set(&reason, error->code == SFE_E_MODEL ? SFE_E_MODEL : SFE_E_SYSTEM,
                  "the daemon cannot start: %s", error->text);
    if (sd_listen_fds(0) == 1)
        acceptor_reject_waiting(SD_LISTEN_FDS_START, &s->service, &reason);
}

/* This also copes with a start that failed half-way. */
static void stop(server *s) {
    const uint64_t cut_short = s->service.counts.streams_open;
    alarm(LAST_SECONDS); /* A stuck thread must not keep the process alive. */
    if (cut_short > 0)
        log_line(LOG_WARNING, "stopping: cutting open streams short (%" PRIu64 ")", cut_short);
    acceptor_close(&s->acceptor);
    listener_close(&s->listener);
    reloader_stop(&s->service.reloader);
    for (long i = 0; i < s->workers_started; i++)
        worker_stop(&s->workers[i]);
    linger_wait(&s->service.refused);
    model_list_release(&s->service.models.list);
    free(s->workers);
    alarm(0);

    sigset_t all; /* Closing a signal's handle would make that signal fatal again. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    close_loop(&s->loop);
}

bool server_run(const command_line *given, sfe_error *error) {
    server s = {
        .given = given, .service.models.lock = PTHREAD_MUTEX_INITIALIZER, .listener.fd = -1};
    const int status = uv_loop_init(&s.loop);
    if (status != 0)
        return sfe_fail(error, SFE_E_SYSTEM, "cannot start: %s", uv_strerror(status));
    s.loop.data = &s;
    uv_timer_init(&s.loop, &s.tick);
    linger_open(&s.service.refused, &s.loop);
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < SFE_COUNT(signal_numbers); i++) {
        uv_signal_init(&s.loop, &s.signals[i]);
        uv_signal_start(&s.signals[i], on_signal, signal_numbers[i]);
    }
    const bool has_started = start(&s, error);
    if (has_started)
        uv_run(&s.loop, UV_RUN_DEFAULT);
    else
        report_failed_start(&s, error);
    stop(&s);
    return has_started;
}

bool server_check(const command_line *given, sfe_error *error) {
    model_registry models = {.lock = PTHREAD_MUTEX_INITIALIZER};
    settings chosen;
    if (!settings_read(&chosen, given, error) || !listener_check_path(chosen.socket, error))
        return false;
    if (!registry_load(&models, &chosen, error))
        return false;
    for (size_t i = 0; i < models.list.count; i++)
        log_line(LOG_INFO, "would serve model %s (id %.12s)", models.list.entries[i].name,
                 models.list.entries[i].shared->model->id);
    model_list_release(&models.list);
    return true;
}
