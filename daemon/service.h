/* What all sessions share, and the report of it. Safe on any thread: the plain members are set
 * before the workers start, and are read-only while they run. */
#pragma once

#include "daemon/linger.h"
#include "daemon/model_registry.h"
#include "daemon/reloader.h"
#include "proto/sparsefeat-client.h"

/* A few control connections are accepted past the limit, and may only ask for the status or a
 * reload. As many again may be about to take their places. */
enum { CONTROL_CONNECTIONS = 8, SPARE_CONNECTIONS = 2 * CONTROL_CONNECTIONS };

enum { FAULT_KINDS = SFE_FAULT_DENIED + 1, LATENCY_BUCKETS = 13 };

typedef struct {
    counter connections_open, connections;
    /* Each open connection is one of these. Both are counted, since a difference could be torn. */
    counter control_connections, connections_within_limit;
    counter stream_bytes; /* the memory that streams hold */
    counter streams_open, streams_started, streams_completed;
    counter frames, audio_bytes;
    counter reloads_succeeded, reloads_failed;
    counter errors[FAULT_KINDS]; /* by SFE_FAULT code; a client that vanishes is ..._CONNECTION */
    counter latencies[LATENCY_BUCKETS], latency_sum_us;
} counters;

typedef struct {
    settings settings;       /* as they were at the start */
    size_t connection_limit; /* max-connections, or less if descriptors are short */
    size_t socket_limit;     /* the descriptors that clients may have, refused ones included */
    uint64_t began_ns;       /* by uv_hrtime */
    model_registry models;
    reloader reloader;
    lingerer refused;
    atomic_bool is_draining;
    _Atomic uint32_t needs_restart; /* what settings_changes found at the last reload */
    counters counts;
} service;

void service_count_latency(service *s, uint64_t nanoseconds);

/* Fails with SFE_E_LIMIT if the clients could take more memory than they may. A stream that
 * is under way is allowed a little more, so that newcomers are refused first. */
bool service_check_memory(const service *s, bool is_under_way, sfe_error *error);

/* Says which limit leaves no room for another client. */
void service_explain_full(const service *s, sfe_error *reason);

/* Returns the JSON that docs/protocol.md defines, which the caller frees, or else NULL. */
char *service_report(service *s, sfe_error *error);
