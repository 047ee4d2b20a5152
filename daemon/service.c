#include "daemon/service.h"

#include <inttypes.h>
#include <jansson.h>
#include <uv.h>

/* The upper bound of each bucket but the last. */
static const json_int_t bounds_us[LATENCY_BUCKETS - 1] = {
    25, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000, 100000, 1000000};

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

/* The few connections that are accepted past a limit need memory too. */
enum { SPARE_KIB = SPARE_CONNECTIONS * CONNECTION_KIB };

/* The default is the unit's MemoryMax of 2 GiB, less room for the program and its models. */
enum { DEFAULT_MIB = 1792, DEFAULT_CONNECTIONS = 2048 };

static uint64_t memory_limit_mib(const service *s) {
    const uint64_t in_proportion = DEFAULT_MIB * s->connection_limit / DEFAULT_CONNECTIONS;
    const uint64_t chosen = (uint64_t)s->settings.memory_mib;
    return chosen ? chosen : sfe_max(in_proportion, DEFAULT_MIB);
}

static uint64_t memory_kib(const counters *counts) {
    return counts->connections_open * CONNECTION_KIB + counts->stream_bytes / 1024;
}

bool service_check_memory(const service *s, bool is_under_way, sfe_error *error) {
    const uint64_t limit_kib = 1024 * memory_limit_mib(s);
    const uint64_t margin_kib = is_under_way ? limit_kib / 16 + SPARE_KIB : 0;
    if (memory_kib(&s->counts) > limit_kib + margin_kib)
        return sfe_fail(error, SFE_E_LIMIT,
                        "the stream does not fit in the daemon's memory limit of %" PRIu64 " MiB",
                        memory_limit_mib(s));
    return true;
}

void service_explain_full(const service *s, sfe_error *reason) {
    if (service_check_memory(s, false, reason))
        sfe_error_set(reason, SFE_E_LIMIT, "the daemon is at its connection limit of %zu",
                      s->connection_limit);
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

static json_t *describe_models(model_registry *registry) {
    const model_list *list = &registry->list;
    json_t *models = json_array();
    pthread_mutex_lock(&registry->lock);
    for (size_t i = 0; i < list->count; i++)
        models = with_item(models, describe_model(list->entries[i].name, list->entries[i].shared));
    pthread_mutex_unlock(&registry->lock);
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
    /* These are in the order of the SFE_FAULT codes. */
    static const char *const fault_names[FAULT_KINDS] = {"disconnected", "protocol", "option",
                                                         "audio",        "limit",    "model",
                                                         "resources",    "stopping", "denied"};
    json_t *errors = json_object();
    for (size_t i = 0; i < FAULT_KINDS; i++)
        errors = with(errors, fault_names[i], number(counts->errors[i]));
    return errors;
}

static json_t *describe_latency(const counters *counts) {
    json_t *buckets = json_array();
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        json_t *bound = i < LATENCY_BUCKETS - 1 ? json_integer(bounds_us[i]) : json_null();
        json_t *count = number(counts->latencies[i]);
        buckets = with_item(buckets, json_pack("{so so}", "up_to_us", bound, "count", count));
    }
    return json_pack("{so so}", "sum_us", number(counts->latency_sum_us), "buckets", buckets);
}

char *service_report(service *s, sfe_error *error) {
    const counters *counts = &s->counts;
    json_t *all = json_object();
    all = with(all, "version", json_string(SFE_VERSION));
    all = with(all, "uptime_seconds", number((uv_hrtime() - s->began_ns) / 1000000000));
    all = with(all, "workers", json_integer(s->settings.workers));
    all = with(all, "models", describe_models(&s->models));
    all = with(all, "connections_limit", number(s->connection_limit));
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
    all = with(all, "memory_limit_mib", number(memory_limit_mib(s)));
    all = with(all, "errors", describe_errors(counts));
    all = with(all, "latency", describe_latency(counts));
    char *text = json_dumps(all, JSON_COMPACT);
    json_decref(all);
    return sfe_allocated(text, error);
}
