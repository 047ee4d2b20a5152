/* Runs reloads on a thread of its own, so that no client waits for a file to be read. Requests
 * that come during one share the next. Any thread may request one, or ask for its outcome. */
#pragma once

#include "common/error.h"

#include <pthread.h>
#include <stdint.h>

typedef struct {
    /* Set by the owner, and called on the reloader's thread. */
    bool (*reload)(void *user, sfe_error *error);
    void (*finished)(void *user); /* once the outcome can be asked for */
    void *user;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_running;
    uint64_t requested, answered;
    sfe_error outcome;
} reloader;

bool reloader_start(reloader *r, sfe_error *error);

/* Waits for a reload in progress; later requests are never answered. Does nothing unless started.
 */
void reloader_stop(reloader *r);

/* Returns a ticket, never 0, for a reload that begins after this call. */
uint64_t reloader_request(reloader *r);

/* Whether that reload is over. If so, `outcome` is SFE_OK or says why it failed. */
bool reloader_is_over(reloader *r, uint64_t ticket, sfe_error *outcome);
