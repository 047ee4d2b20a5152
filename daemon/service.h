/* What all sessions share, and the report of it. Safe on any thread: the plain members are set
 * before the workers start, and are read-only while they run. */
#pragma once

#include "daemon/linger.h"
#include "daemon/model_registry.h"
#include "daemon/reloader.h"
#include "proto/sparsefeat-client.h"

enum {
    CONTROL_CONNECTIONS = 8, /* past the limit, which may only ask for the status or a reload */
    SPARE_CONNECTIONS = 2 * CONTROL_CONNECTIONS, /* those, and others about to take their places */
};

enum { FAULT_KINDS = SFE_FAULT_DENIED + 1, LATENCY_BUCKETS = 13 };

typedef struct {
    counter connections_open, connections;
    counter control_connections;      /* those of the open ones that are past the limit */
    counter connections_within_limit; /* the other open ones; a difference of two could be torn */
    counter stream_bytes;             /* of memory */
    counter streams_open, streams_started, streams_completed;
    counter frames, audio_bytes;
    counter reloads_succeeded, reloads_failed;
    counter errors[FAULT_KINDS]; /* by SFE_FAULT code; a client that vanishes is ..._CONNECTION */
    counter latencies[LATENCY_BUCKETS], latency_sum_us;
} counters;

typedef struct {
    limits limits;
    long workers;
    size_t most_sockets; /* of clients, the refused ones included */
    uint64_t began_ns;   /* by uv_hrtime */
    model_registry models;
    reloader reloader;
    lingerer refused;
    atomic_bool is_draining;
    _Atomic uint32_t
        needs_restart; /* a bit for each row of daemon_settings that a reload found changed */
    counters counts;
} service;

void service_count_latency(service *s, uint64_t nanoseconds);

/* Fails with SFE_E_LIMIT if the clients could take more memory than they may. A stream that
 * is under way is allowed a little more, so that newcomers are refused first. */
bool service_check_memory(const service *s, bool is_under_way, sfe_error *error);

/* The JSON that docs/protocol.md defines, which the caller frees; or NULL. */
char *service_report(service *s, sfe_error *error);
