/* Linked around the daemon's own code, to bring about what no client can. Each variable is
 * optional:
 *
 *   RIG_FAIL=N    the Nth allocation by our code fails, and standard error says so
 *   RIG_COUNT=N   the counters, and each stream's frame index, start at N
 *   RIG_STALL=F   a turn outside a stream, or on one byte, is stuck while the file F exists
 *   RIG_TRACE=1   standard error gives the mode of a new socket, and the rows of each pass
 *   RIG_CLOCK=F   the time in milliseconds is the size of the file F; timers still fire
 *   RIG_ROW_NS=N  each row that is encoded adds N nanoseconds to that time */
#include "daemon/worker.h"
#include "model/encoder/encoder.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* A wrapper does not compile unless it has the type of the function that it wraps. */
#define WRAP(type, name, ...)                                                                      \
    __typeof__(name) __real_##name, __wrap_##name;                                                 \
    type __wrap_##name(__VA_ARGS__)

static uint64_t number(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : 0;
}

static bool fails(void) {
    static counter allocations;
    if (++allocations != number("RIG_FAIL"))
        return false;
    fputs("rig: an allocation failed\n", stderr);
    errno = ENOMEM;
    return true;
}

WRAP(void *, malloc, size_t size) {
    return fails() ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, void *memory, size_t size) {
    return fails() ? NULL : __real_realloc(memory, size);
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return fails() ? NULL : __real_aligned_alloc(alignment, size);
}

/* The report's values come from Jansson's allocations, which are checked as one. */
WRAP(char *, json_dumps, const json_t *json, size_t flags) {
    return fails() ? NULL : __real_json_dumps(json, flags);
}

WRAP(bool, worker_start, worker *w, service *s, sfe_error *error) {
    counters *counts = &s->counts;
    counts->connections = counts->streams_started = counts->streams_completed = counts->frames =
        counts->audio_bytes = counts->errors[SFE_FAULT_OPTION] = counts->latencies[0] =
            number("RIG_COUNT");
    return __real_worker_start(w, s, error);
}

WRAP(session_state, session_take_turn, session *s, sfe_buffer *replies) {
    const char *stall = getenv("RIG_STALL");
    const bool may_stall = !s->stream || sfe_buffer_size(&s->input) == 1;
    if (stall && may_stall && access(stall, F_OK) == 0)
        for (fputs("rig: stuck\n", stderr); access(stall, F_OK) == 0;)
            usleep(10000);
    if (s->stream && s->frames_sent == 0)
        s->frames_sent = number("RIG_COUNT");
    return __real_session_take_turn(s, replies);
}

WRAP(int, bind, int fd, __CONST_SOCKADDR_ARG address, socklen_t size) {
    const int status = __real_bind(fd, address, size);
    struct sockaddr_un bound = {0};
    struct stat file;
    if (!number("RIG_TRACE") || status != 0)
        return status;
    getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound});
    if (stat(bound.sun_path, &file) == 0)
        fprintf(stderr, "rig: bound with mode %o\n", file.st_mode);
    return status;
}

static counter encoding_ns;

WRAP(uint64_t, uv_hrtime, void) {
    const char *clock = getenv("RIG_CLOCK");
    struct stat file;
    if (!clock || stat(clock, &file) != 0)
        return __real_uv_hrtime();
    return (uint64_t)file.st_size * 1000000 + encoding_ns;
}

WRAP(uint64_t, uv_now, const uv_loop_t *loop) {
    return getenv("RIG_CLOCK") ? __wrap_uv_hrtime() / 1000000 : __real_uv_now(loop);
}

WRAP(bool, sfe_encode, const sfe_layer *layers, size_t count, sfe_form form, const sfe_batch *batch,
     sfe_error *error) {
    if (number("RIG_TRACE"))
        fprintf(stderr, "rig: a pass of %zu rows\n", batch->count);
    encoding_ns += batch->count * number("RIG_ROW_NS");
    return __real_sfe_encode(layers, count, form, batch, error);
}
