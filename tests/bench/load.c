/* Live streams on a fixed schedule, whatever the daemon does.
 *
 *     load SOCKET STREAMS CHUNK_MS OPTION...
 *
 * Each stream sends audio.s16le, at 16 kHz. All that comes back is compared with rows.f32,
 * onsets.f64 and phones.f64. A latency runs from the time at which the last chunk that a result
 * needs was due, so a generator that falls behind counts against the result too. It prints
 * the numbers of streams that kept up and that were wrong, and the p50 and p99 in milliseconds. */
#include "common/files.h"
#include "proto/sparsefeat-client.h"
#include "tests/bench/harness.h"

#include <math.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>

enum { RATE = 16000, GRACE_SECONDS = 2, EVENTS = 64 };

/* A stream has kept up if no result was later than this many seconds. */
static const double tolerated_latency = 0.1;

typedef struct {
    double chunk, start, index;
} expected_phone;

typedef struct {
    sfe_client *client;
    size_t onsets, phones; /* that have come */
    bool has_lagged;
} listener;

typedef struct {
    size_t streams, chunk, chunks; /* a chunk's samples; chunks in each stream */
    double began;
    const char *const *options;
    sfe_buffer audio, rows, onsets, phones, latencies;
    listener *listeners;
    size_t done, failed, kept_up;
} run;

static void require(bool ok, const char *what) {
    if (ok)
        return;
    perror(what);
    exit(EXIT_FAILURE);
}

/* The streams' chunks are spread evenly over each period. */
static double due(const run *r, size_t stream, size_t chunk) {
    return r->began +
           ((double)chunk + (double)stream / (double)r->streams) * (double)r->chunk / RATE;
}

/* What the end of the audio gives is not timed. */
static void note_latency(run *r, size_t stream, size_t chunk) {
    const double latency = now() - due(r, stream, chunk);
    sfe_error error;
    if (chunk >= r->chunks)
        return;
    r->listeners[stream].has_lagged |= latency > tolerated_latency;
    require(sfe_buffer_append(&r->latencies, &latency, sizeof latency, &error), "latencies");
}

static bool take_frames(run *r, size_t stream, const sfe_event *event) {
    const size_t row = event->width * sizeof(float),
                 look_ahead = (size_t)event->look_ahead_us * RATE / 1000000;
    for (size_t t = event->position; t < event->position + event->count; t++)
        note_latency(r, stream,
                     (t * event->frame_shift + event->frame_length + look_ahead - 1) / r->chunk);
    return (event->position + event->count) * row <= sfe_buffer_size(&r->rows) &&
           memcmp(event->frames, (char *)sfe_buffer_data(&r->rows) + event->position * row,
                  event->count * row) == 0;
}

static size_t count_of(const sfe_buffer *phones) {
    return sfe_buffer_size(phones) / sizeof(expected_phone);
}

static bool take_phone(run *r, size_t stream, const sfe_event *event, const sfe_buffer *expected,
                       size_t number) {
    if (number >= count_of(expected))
        return false;
    const expected_phone phone = ((const expected_phone *)sfe_buffer_data(expected))[number];
    note_latency(r, stream, (size_t)phone.chunk);
    return event->start == phone.start && event->phone == event->phone_names[(size_t)phone.index];
}

/* Returns whether the stream goes on. */
static bool take_event(run *r, size_t stream, const sfe_event *event) {
    listener *l = &r->listeners[stream];
    switch (event->kind) {
    case SFE_EVENT_FRAMES:
        return take_frames(r, stream, event);
    case SFE_EVENT_ONSET:
        return take_phone(r, stream, event, &r->onsets, l->onsets++);
    case SFE_EVENT_PHONE:
        return take_phone(r, stream, event, &r->phones, l->phones++);
    default:
        return event->kind == SFE_EVENT_DESCRIPTION;
    }
}

static void serve(run *r, size_t stream) {
    listener *l = &r->listeners[stream];
    for (const sfe_event *event; l->client && (event = sfe_client_next(l->client));) {
        if (take_event(r, stream, event))
            continue;
        const bool is_whole =
            event->kind == SFE_EVENT_DONE && l->onsets == count_of(&r->onsets) &&
            l->phones == count_of(&r->phones) &&
            event->position * event->width * sizeof(float) == sfe_buffer_size(&r->rows);
        r->done += is_whole;
        r->kept_up += is_whole && !l->has_lagged;
        r->failed += !is_whole;
        sfe_client_close(l->client);
        l->client = NULL;
    }
}

static void send_chunk(run *r, size_t stream, size_t chunk) {
    const int16_t *samples = (const int16_t *)sfe_buffer_data(&r->audio) + chunk * r->chunk;
    sfe_client *client = r->listeners[stream].client;
    require(!client ||
                (chunk < r->chunks ? sfe_client_send(client, samples, r->chunk * sizeof *samples)
                                   : sfe_client_end(client)) == 0,
            "send");
    serve(r, stream);
}

static int connect_all(run *r, const char *path) {
    const int watcher = epoll_create1(EPOLL_CLOEXEC);
    for (size_t i = 0; i < r->streams; i++) {
        sfe_client *client = r->listeners[i].client = sfe_client_connect(path);
        require(client && sfe_client_start(client, r->options) == 0, path);
        struct epoll_event wanted = {EPOLLIN, {.u64 = i}};
        require(epoll_ctl(watcher, EPOLL_CTL_ADD, sfe_client_fd(client), &wanted) == 0, "epoll");
        serve(r, i);
    }
    return watcher;
}

/* It spins, on a core of its own, so that its own waking adds nothing to a latency. */
static void keep_schedule(run *r, int watcher) {
    const size_t sends = r->streams * (r->chunks + 1);
    const double deadline = due(r, 0, r->chunks + 1) + GRACE_SECONDS;
    for (size_t sent = 0; r->done + r->failed < r->streams && now() < deadline;) {
        for (size_t burst = 0; burst < EVENTS && sent < sends &&
                               due(r, sent % r->streams, sent / r->streams) <= now();
             burst++, sent++)
            send_chunk(r, sent % r->streams, sent / r->streams);
        struct epoll_event ready[EVENTS];
        for (int i = 0, count = epoll_wait(watcher, ready, EVENTS, 0); i < count; i++)
            serve(r, ready[i].data.u64);
    }
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    if (argc < 5)
        return fputs("usage: load SOCKET STREAMS CHUNK_MS OPTION...\n", stderr), 2;
    run r = {.options = (const char *const *)argv + 4,
             .streams = strtoul(argv[2], NULL, 10),
             .chunk = strtoul(argv[3], NULL, 10) * RATE / 1000};
    sfe_error error;
    struct rlimit files;
    require(r.streams > 0 && r.chunk > 0 && getrlimit(RLIMIT_NOFILE, &files) == 0, "arguments");
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    const char *const names[] = {"audio.s16le", "rows.f32", "onsets.f64", "phones.f64"};
    sfe_buffer *const contents[] = {&r.audio, &r.rows, &r.onsets, &r.phones};
    for (size_t i = 0; i < SFE_COUNT(names); i++)
        require(sfe_file_read(names[i], 1 << 30, contents[i], &error), names[i]);
    r.chunks = sfe_buffer_size(&r.audio) / sizeof(int16_t) / r.chunk;
    r.listeners = calloc(r.streams, sizeof *r.listeners);
    require(r.listeners, "streams");
    /* Touched now, so that no page fault lands in a measurement. */
    const size_t room = r.streams * (r.chunks * r.chunk / 160) * sizeof(double);
    void *latency_room = sfe_buffer_room(&r.latencies, room, &error);
    require(latency_room, "latencies");
    memset(latency_room, 0, room);

    const int watcher = connect_all(&r, argv[1]);
    r.began = now() + 0.2;
    keep_schedule(&r, watcher);

    double *latencies = sfe_buffer_data(&r.latencies);
    const size_t count = sfe_buffer_size(&r.latencies) / sizeof *latencies;
    require(count > 0, "nothing came");
    qsort(latencies, count, sizeof *latencies, ascending);
    /* Results that never came would have been the latest. */
    const double p99 = r.done < r.streams ? INFINITY : latencies[count * 99 / 100];
    printf("%zu %zu %g %g\n", r.kept_up, r.failed, 1e3 * latencies[count / 2], 1e3 * p99);
    free(r.listeners);
    return EXIT_SUCCESS;
}
