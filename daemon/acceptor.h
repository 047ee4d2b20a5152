/* Accepts clients, and hands each to the worker with the fewest. A client that cannot be served is
 * told why. Only the loop's thread may call these. */
#pragma once

#include "daemon/worker.h"

typedef struct {
    service *service;
    worker *workers;
    int listening;
    uv_poll_t poll;
    uv_timer_t pause;
    int reserve; /* a descriptor to give up, so that a client can be told that there are none */
    uint64_t quiet_until_ms; /* the loop's time before which no further warning is logged */
} acceptor;

/* Raises the process's limit on descriptors to fit the connections or, failing that, lowers the
 * limit on connections. Call it before the workers start. */
bool acceptor_fit_descriptors(service *s, sfe_error *error);

/* The socket stays the caller's, and must outlast the acceptor. */
bool acceptor_open(acceptor *a, uv_loop_t *loop, int listening, service *s, worker *workers,
                   sfe_error *error);

/* The acceptor may be all zero, or already closed. */
void acceptor_close(acceptor *a);

/* Gives the reason to each client that is waiting on a socket which will not be served. */
void acceptor_reject_waiting(int listening, service *s, const sfe_error *reason);
