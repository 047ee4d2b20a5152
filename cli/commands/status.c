#include "cli/commands/commands.h"
#include "cli/control.h"
#include "cli/shared_options.h"

enum { TIMEOUT_SECONDS = 10 };

static json_t *buckets_of(const json_t *report) {
    return json_object_get(json_object_get(report, "latency"), "buckets");
}

static void print_errors(const json_t *report) {
    const char *kind, *separator = "";
    json_t *count;
    printf("%-13s", "errors");
    json_object_foreach(json_object_get(report, "errors"), kind, count) {
        if (json_integer_value(count) == 0)
            continue;
        printf("%s%lld %s", separator, json_integer_value(count), kind);
        separator = ", ";
    }
    puts(*separator ? "" : "none");
}

static void print_latency(const json_t *report) {
    const char *title = "latency";
    double ms = 0;
    FOR_EACH_ITEM(buckets_of(report), i, bucket) {
        const json_int_t bound = count_of(bucket, "up_to_us");
        ms = bound ? (double)bound / 1e3 : ms;
        if (count_of(bucket, "count") == 0)
            continue;
        printf("%-13s%-5s %5g ms  %lld\n", title, bound ? "up to" : "over", ms,
               count_of(bucket, "count"));
        title = "";
    }
}

static void print_model_counts(const json_t *report) {
    FOR_EACH_ITEM(json_object_get(report, "models"), i, model)
        printf("%-13s%s: %lld streams open, %lld started, %lld frames\n", i ? "" : "by model",
               text_of(model, "name"), count_of(model, "streams_open"),
               count_of(model, "streams_started"), count_of(model, "frames"));
}

static void print_text(const json_t *report) {
    const json_int_t up = count_of(report, "uptime_seconds");
    printf("%-13s%s\n", "version", text_of(report, "version"));
    printf("%-13s%lld d %02lld:%02lld:%02lld\n", "uptime", up / 86400, up / 3600 % 24, up / 60 % 60,
           up % 60);
    printf("%-13s%lld\n", "workers", count_of(report, "workers"));
    report_print_models(report);
    printf("%-13s%lld open of at most %lld, %lld in all\n", "connections",
           count_of(report, "connections_open"), count_of(report, "connections_limit"),
           count_of(report, "connections"));
    printf("%-13s%lld open, %lld started, %lld completed\n", "streams",
           count_of(report, "streams_open"), count_of(report, "streams_started"),
           count_of(report, "streams_completed"));
    printf("%-13s%lld, from %lld bytes of audio\n", "frames", count_of(report, "frames"),
           count_of(report, "audio_bytes"));
    print_model_counts(report);
    printf("%-13s%lld MiB counted, of at most %lld\n", "memory", count_of(report, "memory_mib"),
           count_of(report, "memory_limit_mib"));
    printf("%-13s%lld succeeded, %lld failed\n", "reloads", count_of(report, "reloads_succeeded"),
           count_of(report, "reloads_failed"));
    const char *changed = report_changed_settings(report);
    if (changed)
        printf("%-13sto apply the change to %s\n", "restart", changed);
    print_errors(report);
    print_latency(report);
}

static void print_json(const json_t *report) {
    json_dumpf(report, stdout, JSON_INDENT(2));
    putchar('\n');
}

static void print_metric_header(const char *metric, const char *type, const char *help) {
    printf("# HELP sparsefeat_%s %s\n# TYPE sparsefeat_%s %s\n", metric, help, metric, type);
}

static void print_histogram(const json_t *report) {
    json_int_t total = 0;
    print_metric_header("latency_seconds", "histogram",
                        "From reading audio to having written its frames.");
    FOR_EACH_ITEM(buckets_of(report), i, bucket) {
        const json_int_t bound = count_of(bucket, "up_to_us");
        total += count_of(bucket, "count");
        if (bound)
            printf("sparsefeat_latency_seconds_bucket{le=\"%g\"} %lld\n", (double)bound / 1e6,
                   total);
    }
    printf("sparsefeat_latency_seconds_bucket{le=\"+Inf\"} %lld\n", total);
    printf("sparsefeat_latency_seconds_sum %.6f\n",
           (double)count_of(json_object_get(report, "latency"), "sum_us") / 1e6);
    printf("sparsefeat_latency_seconds_count %lld\n", total);
}

/* Prints the header of a member's metric, and returns the metric's name. */
static const char *begin_metric(const char *key, bool is_counter, const char *help) {
    const char *metric = lasting_text("%s%s", key, is_counter ? "_total" : "");
    print_metric_header(metric, is_counter ? "counter" : "gauge", help);
    return metric;
}

static void print_model_metric(const json_t *report, const char *key, bool is_counter,
                               const char *help) {
    const char *metric = begin_metric(lasting_text("model_%s", key), is_counter, help);
    FOR_EACH_ITEM(json_object_get(report, "models"), i, model)
        printf("sparsefeat_%s{name=\"%s\"} %lld\n", metric, text_of(model, "name"),
               count_of(model, key));
}

/* No label needs escaping: the daemon allows only letters, digits and "._-" in a model's name. */
static void print_prometheus(const json_t *report) {
    static const struct {
        const char *key, *help;
        bool is_counter;
    } numbers[] = {
        {"uptime_seconds", "Time since the daemon started.", false},
        {"workers", "Threads that serve clients.", false},
        {"connections_limit", "The most connections at once.", false},
        {"connections_open", "Connections open now.", false},
        {"connections", "Connections accepted.", true},
        {"streams_open", "Streams running now.", false},
        {"streams_started", "Streams started.", true},
        {"streams_completed", "Streams that ran to their end.", true},
        {"memory_mib", "Memory counted for clients.", false},
        {"memory_limit_mib", "The most memory that clients may have.", false},
        {"frames", "Frames computed.", true},
        {"audio_bytes", "Bytes of audio received.", true},
        {"reloads_succeeded", "Reloads that took effect.", true},
        {"reloads_failed", "Reloads that left the old models serving.", true},
    };
    const char *kind;
    json_t *count;
    print_metric_header("model_info", "gauge", "A model being served.");
    FOR_EACH_ITEM(json_object_get(report, "models"), i, model)
        printf("sparsefeat_model_info{name=\"%s\",id=\"%s\"} 1\n", text_of(model, "name"),
               text_of(model, "id"));
    print_model_metric(report, "streams_open", false, "A model's streams running now.");
    print_model_metric(report, "streams_started", true, "A model's streams started.");
    print_model_metric(report, "frames", true, "A model's frames computed.");
    for (size_t i = 0; i < SFE_COUNT(numbers); i++) {
        const char *metric = begin_metric(numbers[i].key, numbers[i].is_counter, numbers[i].help);
        printf("sparsefeat_%s %lld\n", metric, count_of(report, numbers[i].key));
    }
    print_metric_header("errors_total", "counter", "Connections that ended in an error.");
    json_object_foreach(json_object_get(report, "errors"), kind, count) {
        printf("sparsefeat_errors_total{kind=\"%s\"} %lld\n", kind, json_integer_value(count));
    }
    print_histogram(report);
}

int status_command(int argc, char **argv) {
    static const char *const formats[] = {"text", "json", "prometheus", NULL};
    static void (*const printers[])(const json_t *) = {print_text, print_json, print_prometheus};
    const char *socket = NULL;
    int format = 0;
    const option options[] = {
        socket_option(&socket),
        {"format", "FORMAT", "of the report", .choice = &format, .choices = formats},
        {0},
    };
    const syntax command = {
        .operands = "",
        .description = "Show the daemon's models, streams, errors and latency.",
        .example = "sparsefeat status --format json",
    };
    parse_arguments(argc, argv, &command, options);
    return control_run(socket, SFE_WIRE_STATUS, TIMEOUT_SECONDS, printers[format]);
}
