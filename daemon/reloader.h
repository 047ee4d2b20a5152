/* Runs reloads on a thread of its own, so that no client waits for a file to be read. Requests
 * that come during one share the next. Any thread may request one, or ask for its outcome. */
#pragma once

#include "common/error.h"

#include <pthread.h>
#include <stdint.h>

typedef struct {
    /* The owner sets these, and the reloader's thread calls them. */
    bool (*reload)(void *user, sfe_error *error);
    void (*finished)(void *user); /* says that an outcome is ready, and must not wait */
    void *user;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_running;
    uint64_t requested, answered;
    sfe_error outcome;
} reloader;

bool reloader_start(reloader *r, sfe_error *error);

/* Waits for a reload in progress, and answers no more. The reloader need not have started. */
void reloader_stop(reloader *r);

/* Returns a ticket, never 0, for a reload that begins after this call. */
uint64_t reloader_request(reloader *r);

/* Whether that reload is over. If so, `outcome` is SFE_OK or says why it failed. */
bool reloader_is_over(reloader *r, uint64_t ticket, sfe_error *outcome);
