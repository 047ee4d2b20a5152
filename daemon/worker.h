/* One libuv loop and its connections. A frame costs microseconds, so it is computed on the loop,
 * and connections with more to do take bounded turns. Only the loop's thread may call these. */
#ifndef SFE_DAEMON_WORKER_H
#define SFE_DAEMON_WORKER_H

#include "model/model.h"

#include <sys/queue.h>
#include <uv.h>

typedef struct {
    uv_loop_t *loop;
    const sfe_model *model;
    uv_idle_t turns;
    TAILQ_HEAD(, connection) connections, busy;

    /* Lent to one connection at a time, so that a waiting connection holds no large buffer. */
    char received[61440];
    sfe_buffer replies;
} worker;

void worker_init(worker *w, uv_loop_t *loop, const sfe_model *model);

/* Serves the client that is waiting at `listener`. */
void worker_accept(worker *w, uv_stream_t *listener);

/* Tells every client that the daemon is stopping, and closes all handles. */
void worker_stop(worker *w);

#endif
