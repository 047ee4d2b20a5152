#include "daemon/service.h"

#include "model/model.h"

#include <inttypes.h>
#include <jansson.h>
#include <uv.h>

/* The upper bound of each bucket but the last. */
static const json_int_t bounds_us[LATENCY_BUCKETS - 1] = {
    25, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000, 100000, 1000000};

static const char *const fault_names[FAULT_KINDS] = {
    [SFE_FAULT_CONNECTION] = "disconnected",
    [SFE_FAULT_PROTOCOL] = "protocol",
    [SFE_FAULT_OPTION] = "option",
    [SFE_FAULT_AUDIO] = "audio",
    [SFE_FAULT_LIMIT] = "limit",
    [SFE_FAULT_MODEL] = "model",
    [SFE_FAULT_RESOURCES] = "resources",
    [SFE_FAULT_STOPPING] = "stopping",
    [SFE_FAULT_DENIED] = "denied",
};

void service_count_latency(service *s, uint64_t nanoseconds) {
    const uint64_t us = (nanoseconds + 500) / 1000;
    size_t bucket = 0;
    while (bucket < LATENCY_BUCKETS - 1 && us > (uint64_t)bounds_us[bucket])
        bucket++;
    s->counts.latencies[bucket]++;
    s->counts.latency_sum_us += us;
}

/* The most that a connection holds besides its stream: a read and a turn's replies here, and more
 * of those in the kernel. */
enum { CONNECTION_KIB = 480 };

/* For the few connections that are let in past a limit. */
enum { SPARE_KIB = SPARE_CONNECTIONS * CONNECTION_KIB };

/* The unit's MemoryMax of 2 GiB, less room for the program and its models. */
enum { DEFAULT_MIB = 1792, DEFAULT_CONNECTIONS = 2048 };

static uint64_t memory_limit_mib(const limits *limit) {
    const uint64_t suited = DEFAULT_MIB * (uint64_t)limit->connections / DEFAULT_CONNECTIONS;
    return limit->memory_mib ? (uint64_t)limit->memory_mib : sfe_max(suited, DEFAULT_MIB);
}

static uint64_t memory_kib(const counters *counts) {
    return counts->connections_open * CONNECTION_KIB + counts->stream_bytes / 1024;
}

bool service_check_memory(const service *s, bool is_under_way, sfe_error *error) {
    const uint64_t limit_kib = 1024 * memory_limit_mib(&s->limits);
    if (memory_kib(&s->counts) > limit_kib + (is_under_way ? limit_kib / 16 + SPARE_KIB : 0))
        return sfe_fail(error, SFE_E_LIMIT,
                        "the stream does not fit in the daemon's memory limit of %" PRIu64 " MiB",
                        memory_limit_mib(&s->limits));
    return true;
}

static json_t *number(uint64_t value) {
    return json_integer((json_int_t)value);
}

/* Each takes its arguments over, and gives NULL if one of them is NULL or memory runs out. */
static json_t *with_item(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *with(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *describe_model(const char *name, const shared_model *shared) {
    const sfe_model *model = shared->model;
    json_t *one =
        json_pack("{ss ss si si}", "name", name, "id", model->id, "rate", (int)model->frontend.rate,
                  "width", (int)sfe_encoder_width(model, SFE_FORM_SPLIT));
    one = with(one, "streams_open", number(shared->streams_open));
    one = with(one, "streams_started", number(shared->streams_started));
    return with(one, "frames", number(shared->frames));
}

static json_t *describe_models(model_registry *c) {
    model_list list = registry_acquire_all(c);
    json_t *models = json_array();
    for (size_t i = 0; i < list.count; i++)
        models = with_item(models, describe_model(list.entries[i].name, list.entries[i].shared));
    model_list_release(&list);
    return models;
}

static json_t *name_settings(uint32_t bits) {
    json_t *names = json_array();
    for (size_t i = 0; daemon_settings[i].name; i++)
        if (bits >> i & 1)
            names = with_item(names, json_string(daemon_settings[i].name));
    return names;
}

static json_t *describe_errors(const counters *counts) {
    json_t *errors = json_object();
    for (size_t i = 0; i < FAULT_KINDS; i++)
        errors = with(errors, fault_names[i], number(counts->errors[i]));
    return errors;
}

static json_t *describe_latency(const counters *counts) {
    json_t *buckets = json_array();
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        json_t *bound = i < LATENCY_BUCKETS - 1 ? json_integer(bounds_us[i]) : json_null();
        buckets = with_item(buckets, with(with(json_object(), "up_to_us", bound), "count",
                                          number(counts->latencies[i])));
    }
    return with(with(json_object(), "sum_us", number(counts->latency_sum_us)), "buckets", buckets);
}

char *service_report(service *s, sfe_error *error) {
    const counters *counts = &s->counts;
    json_t *all = json_object();
    all = with(all, "version", json_string(SFE_VERSION));
    all = with(all, "uptime_seconds", number((uv_hrtime() - s->began_ns) / 1000000000));
    all = with(all, "workers", json_integer(s->workers));
    all = with(all, "models", describe_models(&s->models));
    all = with(all, "connections_limit", json_integer(s->limits.connections));
    all = with(all, "connections_open", number(counts->connections_open));
    all = with(all, "connections", number(counts->connections));
    all = with(all, "streams_open", number(counts->streams_open));
    all = with(all, "streams_started", number(counts->streams_started));
    all = with(all, "streams_completed", number(counts->streams_completed));
    all = with(all, "frames", number(counts->frames));
    all = with(all, "audio_bytes", number(counts->audio_bytes));
    all = with(all, "reloads_succeeded", number(counts->reloads_succeeded));
    all = with(all, "reloads_failed", number(counts->reloads_failed));
    all = with(all, "needs_restart", name_settings(s->needs_restart));
    all = with(all, "memory_mib", number(memory_kib(counts) / 1024));
    all = with(all, "memory_limit_mib", number(memory_limit_mib(&s->limits)));
    all = with(all, "errors", describe_errors(counts));
    all = with(all, "latency", describe_latency(counts));
    char *text = json_dumps(all, JSON_COMPACT);
    json_decref(all);
    return sfe_allocated(text, error);
}
