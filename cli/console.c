#include "cli/console.h"

#include "common/files.h"

#include <ctype.h>
#include <jansson.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LOG_SECONDS = 20, SHOWN_ALIKE = 3 };

static atomic_bool stop_requested, end_requested, is_interrupted, is_live;
static atomic_int last_signal;
static atomic_size_t skipped;

static pthread_mutex_t bar_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const char *task;
    double began, began_at_fraction, drawn, logged;
    bool is_showing;
} bar;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void draw_bar(double fraction, double elapsed) {
    enum { WIDTH = 30 };
    const int filled = (int)(fraction * WIDTH);
    char left[32] = "";
    if (fraction > bar.began_at_fraction) {
        const long seconds =
            (long)(elapsed * (1 - fraction) / (fraction - bar.began_at_fraction) + 0.5);
        snprintf(left, sizeof left, "  %ld:%02ld left", seconds / 60, seconds % 60);
    }
    fprintf(stderr, "\r%-10s [%.*s%*s] %3.0f%%%s\033[K", bar.task, filled,
            "##############################", WIDTH - filled, "", 100 * fraction, left);
    bar.is_showing = true;
}

static void show_progress(const char *task, double fraction) {
    const double time = now();
    pthread_mutex_lock(&bar_lock);
    if (!bar.task || strcmp(task, bar.task) != 0 || fraction < bar.began_at_fraction) {
        bar.task = task;
        bar.began = time;
        bar.began_at_fraction = fraction;
        bar.drawn = 0;
        bar.logged = bar.logged > 0 ? bar.logged : time;
    }
    if (time - bar.drawn > 0.1) {
        bar.drawn = time;
        if (isatty(STDERR_FILENO))
            draw_bar(fraction, time - bar.began);
        else if (time - bar.logged > LOG_SECONDS) {
            fprintf(stderr, "sparsefeat: %s: %.0f%%\n", task, 100 * fraction);
            bar.logged = time;
        }
    }
    pthread_mutex_unlock(&bar_lock);
}

void console_clear(void) {
    pthread_mutex_lock(&bar_lock);
    if (bar.is_showing)
        fputs("\r\033[K", stderr);
    bar.is_showing = false;
    pthread_mutex_unlock(&bar_lock);
}

void console_print(const char *format, ...) {
    char text[1200];
    SFE_PRINT_LINE(text, format);
    pthread_mutex_lock(&bar_lock);
    fprintf(stderr, "%ssparsefeat: %s\n", bar.is_showing ? "\r\033[K" : "", text);
    bar.is_showing = false;
    pthread_mutex_unlock(&bar_lock);
}

/* The first cause and the count of warnings, for each wording that they have without their numbers.
 * The bar's lock guards it. */
static json_t *alike;

/* Returns how many such warnings there have been, or 0 when out of memory. */
static size_t count_alike(const char *cause) {
    char words[sizeof(sfe_error){0}.text] = "";
    for (size_t from = 0, to = 0; cause[from]; from++)
        if (!isdigit((unsigned char)cause[from]) && cause[from] != '.')
            words[to++] = cause[from];
    alike = alike ? alike : json_object();
    if (!json_object_get(alike, words))
        json_object_set_new_nocheck(alike, words, json_pack("[oi]", json_string_nocheck(cause), 0));
    json_t *count = json_array_get(json_object_get(alike, words), 1);
    json_integer_set(count, json_integer_value(count) + 1);
    return (size_t)json_integer_value(count);
}

/* A warning's cause follows the name of its file. */
static void show_warning(const sfe_error *warning) {
    const char *colon = strstr(warning->text, ": ");
    pthread_mutex_lock(&bar_lock);
    const size_t count = count_alike(colon ? colon + 2 : warning->text);
    pthread_mutex_unlock(&bar_lock);
    if (count <= SHOWN_ALIKE)
        console_print("warning: %s", warning->text);
}

static void sum_up_warnings(void) {
    const char *words;
    const json_t *entry;
    json_object_foreach(alike, words, entry) {
        const json_int_t hidden = json_integer_value(json_array_get(entry, 1)) - SHOWN_ALIKE;
        if (hidden > 0)
            console_print("warning: and %lld more like: %s", hidden,
                          json_string_value(json_array_get(entry, 0)));
    }
}

static void show_skip(const sfe_error *cause) {
    console_print("left out: %s", cause->text);
    skipped++;
}

static void show_line(const char *line) {
    console_print("%s", line);
}

const sfe_monitor console = {.progress = show_progress,
                             .warn = show_warning,
                             .skip = show_skip,
                             .inform = show_line,
                             .stop = &stop_requested,
                             .end_audio = &end_requested};

/* Live audio is ended rather than stopped, so that the frames which wait for more are not lost. */
static void request_stop(int number) {
    const bool ends_audio = is_live && !end_requested;
    last_signal = number;
    const bool is_clean_ending = ends_audio && number == SIGINT;
    if (!is_clean_ending)
        is_interrupted = true;
    if (ends_audio)
        end_requested = true;
    else
        stop_requested = true;
}

void console_catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < SFE_COUNT(numbers); i++) {
        struct sigaction before;
        /* Calls do not restart, so that a wait for input ends. What nohup has ignored stays
         * ignored. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = request_stop}, NULL);
    }
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, the status of a decoder would be lost. */
    signal(SIGXFSZ, SIG_IGN); /* A size limit then fails a write, as a full disk does. */
}

void console_expect_live_audio(const char *path) {
    is_live = !sfe_is_regular_file(strcmp(path, "-") == 0 ? "/dev/stdin" : path);
}

bool console_has_live_audio(void) {
    return is_live;
}

bool console_check_uninterrupted(sfe_error *error) {
    if (is_interrupted)
        return sfe_fail(error, SFE_E_STOPPED, "interrupted");
    return true;
}

int exit_status(bool ok, const sfe_error *error) {
    sfe_error unwritten;
    console_clear();
    sum_up_warnings();
    if (ok && (fflush(stdout) != 0 || ferror(stdout))) {
        ok = sfe_fail_system(&unwritten, "standard output", "write");
        error = &unwritten;
    }
    if (!ok && last_signal != SIGPIPE)
        console_print("%s", error->code == SFE_E_STOPPED ? "interrupted" : error->text);
    if (!ok && last_signal) { /* A shell goes on with its loop unless the signal ends us. */
        signal(last_signal, SIG_DFL);
        raise(last_signal);
    }
    if (ok && skipped > 0)
        console_print("finished, but left out the %zu named above", (size_t)skipped);
    return ok && skipped == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
