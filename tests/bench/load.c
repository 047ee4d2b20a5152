/* Live streams on a fixed schedule, whatever the daemon does.
 *
 *     load SOCKET STREAMS CHUNK_MS SECONDS AUDIO.s16le FEATURES.f32 OPTION...
 *
 * Each stream sends the 16 kHz audio, and every byte that comes back is compared with the features.
 * A latency runs from the time at which the chunk that completes a frame's look-ahead was due, so a
 * generator that falls behind counts against the result too. Prints JSON. */
#include "common/files.h"
#include "proto/sparsefeat-client.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <time.h>

enum { RATE = 16000, GRACE_SECONDS = 2, EVENTS = 64 };

typedef struct {
    size_t streams, chunk, chunks; /* a chunk's samples; chunks in each stream */
    double began;
    const char *const *options;
    sfe_buffer audio, expected, latencies;
    sfe_client **clients;
    size_t done, failed;
} run;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void check(bool ok, const char *what) {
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

static bool take_frames(run *r, size_t stream, const sfe_event *event) {
    const double arrived = now();
    const size_t row = event->width * sizeof(float),
                 look_ahead = (size_t)event->look_ahead_us * RATE / 1000000;
    sfe_error error;
    for (size_t t = event->position; t < event->position + event->count; t++) {
        const size_t chunk =
            (t * event->frame_shift + event->frame_length + look_ahead - 1) / r->chunk;
        const double latency = arrived - due(r, stream, chunk);
        check(chunk >= r->chunks ||
                  sfe_buffer_append(&r->latencies, &latency, sizeof latency, &error),
              "latencies");
    }
    return (event->position + event->count) * row <= sfe_buffer_size(&r->expected) &&
           memcmp(event->frames, (char *)sfe_buffer_data(&r->expected) + event->position * row,
                  event->count * row) == 0;
}

static void serve(run *r, size_t stream) {
    for (const sfe_event *event;
         r->clients[stream] && (event = sfe_client_next(r->clients[stream]));) {
        const bool is_whole =
            event->kind == SFE_EVENT_DONE &&
            event->position * event->width * sizeof(float) == sfe_buffer_size(&r->expected);
        if (event->kind == SFE_EVENT_DESCRIPTION || event->kind == SFE_EVENT_PHONE ||
            (event->kind == SFE_EVENT_FRAMES && take_frames(r, stream, event)))
            continue;
        r->done += is_whole;
        r->failed += !is_whole;
        sfe_client_close(r->clients[stream]);
        r->clients[stream] = NULL;
    }
}

static void send_chunk(run *r, size_t stream, size_t chunk) {
    const int16_t *samples = (const int16_t *)sfe_buffer_data(&r->audio) + chunk * r->chunk;
    sfe_client *client = r->clients[stream];
    check(!client ||
              (chunk < r->chunks ? sfe_client_send(client, samples, r->chunk * sizeof *samples)
                                 : sfe_client_end(client)) == 0,
          "send");
    serve(r, stream);
}

static int connect_all(run *r, const char *path) {
    const int watcher = epoll_create1(EPOLL_CLOEXEC);
    for (size_t i = 0; i < r->streams; i++) {
        r->clients[i] = sfe_client_connect(path);
        check(r->clients[i] && sfe_client_start(r->clients[i], r->options) == 0, path);
        struct epoll_event wanted = {EPOLLIN, {.u64 = i}};
        check(epoll_ctl(watcher, EPOLL_CTL_ADD, sfe_client_fd(r->clients[i]), &wanted) == 0,
              "epoll");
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
    if (argc < 8)
        return fputs("usage: load SOCKET STREAMS CHUNK_MS SECONDS AUDIO FEATURES OPTION...\n",
                     stderr),
               2;
    run r = {.options = (const char *const *)argv + 7,
             .streams = strtoul(argv[2], NULL, 10),
             .chunk = strtoul(argv[3], NULL, 10) * RATE / 1000};
    sfe_error error;
    struct rlimit files;
    check(r.streams > 0 && r.chunk > 0 && getrlimit(RLIMIT_NOFILE, &files) == 0, "arguments");
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    r.chunks = strtoul(argv[4], NULL, 10) * RATE / r.chunk;
    r.clients = calloc(r.streams, sizeof(void *));
    check(r.clients && sfe_file_read(argv[5], 1 << 30, &r.audio, &error) &&
              sfe_file_read(argv[6], 1 << 30, &r.expected, &error) &&
              sfe_buffer_size(&r.audio) == r.chunks * r.chunk * sizeof(int16_t),
          "audio of that length, and its features");
    /* Touched now, so that no page fault lands in a measurement. */
    const size_t room = r.streams * (r.chunks * r.chunk / 160) * sizeof(double);
    void *latency_room = sfe_buffer_room(&r.latencies, room, &error);
    check(latency_room, "latencies");
    memset(latency_room, 0, room);

    const int watcher = connect_all(&r, argv[1]);
    r.began = now() + 0.2;
    keep_schedule(&r, watcher);

    double *latencies = sfe_buffer_data(&r.latencies);
    const size_t count = sfe_buffer_size(&r.latencies) / sizeof *latencies;
    check(count > 0, "no frames came");
    qsort(latencies, count, sizeof *latencies, ascending);
    printf("{\"whole\": %zu, \"wrong\": %zu, \"p50_ms\": %.4f, \"p99_ms\": %.4f}\n", r.done,
           r.failed, 1e3 * latencies[count / 2], 1e3 * latencies[count * 99 / 100]);
    free(r.clients);
    return EXIT_SUCCESS;
}
