#include "cli/control.h"

#include "cli/console.h"
#include "cli/remote.h"
#include "proto/control.h"

#include <errno.h>

static bool exchange(sfe_client *client, sfe_wire_type request, long timeout_seconds,
                     json_t **report, sfe_error *error) {
    const sfe_event *event;
    if (sfe_client_ask(client, request) != 0)
        return sfe_fail_memory(error);
    while (!(event = sfe_client_next(client)))
        if (sfe_client_wait(client, (int)timeout_seconds * 1000) != 0)
            return sfe_fail(error, errno == EINTR ? SFE_E_STOPPED : SFE_E_SYSTEM,
                            "the daemon did not answer in time");
    if (event->kind == SFE_EVENT_ERROR)
        return sfe_fail(error, SFE_E_SYSTEM, "%s", event->text);
    if (event->kind == SFE_EVENT_DONE && event->text)
        *report = json_loadb(event->text, strnlen(event->text, event->count), 0, NULL);
    if (!*report)
        return sfe_fail(error, SFE_E_DATA,
                        "the other end does not speak version 1 of the sparsefeat protocol");
    return true;
}

int control_run(const char *socket, sfe_wire_type request, long timeout_seconds,
                void (*print)(const json_t *report)) {
    sfe_error error;
    sfe_client *client = remote_connect(socket, &error);
    json_t *report = NULL;
    if (client && !exchange(client, request, timeout_seconds, &report, &error))
        sfe_error_locate(&error, "%s", socket ? socket : sfe_client_default_socket());
    sfe_client_close(client);
    if (!report)
        return exit_status(false, &error);
    print(report);
    json_decref(report);
    return exit_status(true, &error);
}

void report_print_models(const json_t *report) {
    FOR_EACH_ITEM(json_object_get(report, "models"), i, model)
        printf("%-13s%s: %lld Hz, width %lld, id %s\n", "model", text_of(model, "name"),
               count_of(model, "rate"), count_of(model, "width"), text_of(model, "id"));
}

const char *report_changed_settings(const json_t *report) {
    const char *list = NULL;
    FOR_EACH_ITEM(json_object_get(report, "needs_restart"), i, name) {
        const char *text = json_is_string(name) ? json_string_value(name) : "";
        list = list ? lasting_text("%s, %s", list, text) : text;
    }
    return list;
}
