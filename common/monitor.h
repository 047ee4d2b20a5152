/* Progress, warnings and cancellation of a long job. */
#pragma once

#include "common/error.h"

#include <stdatomic.h>
#include <stddef.h>

/* Any member may be NULL. Any thread may call the functions, and several may do so at once. */
typedef struct {
    void (*progress)(const char *task, double fraction);
    void (*warn)(const sfe_error *warning);
    void (*skip)(const sfe_error *cause); /* a part of the input is left out */
    void (*inform)(const char *line);
    const atomic_bool *stop;
    const atomic_bool *end_audio; /* ends live audio where it is, and lets the work finish */
} sfe_monitor;

static inline void sfe_monitor_progress(const sfe_monitor *monitor, const char *task, size_t done,
                                        size_t total) {
    if (monitor->progress)
        monitor->progress(task, total ? (double)done / (double)total : 1);
}

static inline void sfe_monitor_warn(const sfe_monitor *monitor, const sfe_error *warning) {
    if (monitor->warn)
        monitor->warn(warning);
}

/* Reports the error as the cause of a skip. Returns false if it must end the whole job instead. */
bool sfe_monitor_skip(const sfe_monitor *monitor, sfe_error *error);

void sfe_monitor_inform(const sfe_monitor *monitor, const char *format, ...) SFE_PRINTF(2, 3);

static inline bool sfe_monitor_ends_audio(const sfe_monitor *monitor) {
    return monitor->end_audio && *monitor->end_audio;
}

/* Fails with SFE_E_STOPPED once a stop has been asked for. */
static inline bool sfe_monitor_check_cancel(const sfe_monitor *monitor, sfe_error *error) {
    if (monitor->stop && *monitor->stop)
        return sfe_fail(error, SFE_E_STOPPED, "interrupted");
    return true;
}
