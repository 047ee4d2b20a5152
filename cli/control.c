#include "cli/control.h"

#include "cli/remote.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>

static bool receive(int fd, void *bytes, size_t size, sfe_error *error) {
    const ssize_t received = size ? recv(fd, bytes, size, MSG_WAITALL) : 0;
    if (received == (ssize_t)size)
        return true;
    if (received < 0 && errno == EINTR)
        return sfe_fail(error, SFE_E_STOPPED, "interrupted");
    return sfe_fail(error, SFE_E_SYSTEM, "the daemon %s",
                    received < 0 && errno == EAGAIN ? "did not answer in time"
                                                    : "closed the connection without an answer");
}

static json_t *not_understood(sfe_error *error) {
    sfe_error_set(error, SFE_E_DATA,
                  "the other end does not speak version 1 of the sparsefeat protocol");
    return NULL;
}

static json_t *interpret(const sfe_wire_header *header, const char *payload, sfe_error *error) {
    if (header->type == SFE_WIRE_ERROR && header->length >= sizeof(uint32_t)) {
        sfe_error_set(error, SFE_E_SYSTEM, "%s", payload + sizeof(uint32_t));
        return NULL;
    }
    json_t *report = header->type == SFE_WIRE_REPORT ? json_loads(payload, 0, NULL) : NULL;
    return report ? report : not_understood(error);
}

static json_t *exchange(int fd, sfe_wire_type request, sfe_error *error) {
    sfe_wire_header header = sfe_wire_header_of(request, 0);
    send(fd, &header, sizeof header,
         MSG_NOSIGNAL); /* if this fails, the reason is there to be read */
    if (!receive(fd, &header, sizeof header, error))
        return NULL;
    if (!sfe_wire_has_magic(&header) || header.length > SFE_WIRE_MAX_REPLY)
        return not_understood(error);
    char *payload = sfe_allocated(calloc(header.length + 1, 1), error);
    json_t *report = payload && receive(fd, payload, header.length, error)
                         ? interpret(&header, payload, error)
                         : NULL;
    free(payload);
    return report;
}

json_t *control_ask(const char *socket, sfe_wire_type request, long timeout_seconds,
                    sfe_error *error) {
    const struct timeval timeout = {.tv_sec = timeout_seconds};
    sfe_client *client = remote_connect(socket, error);
    if (!client)
        return NULL;
    setsockopt(sfe_client_fd(client), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    json_t *report = exchange(sfe_client_fd(client), request, error);
    sfe_client_close(client);
    if (!report)
        sfe_error_locate(error, "%s", socket ? socket : sfe_client_default_socket());
    return report;
}

json_int_t report_number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

const char *report_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

void report_print_models(const json_t *report) {
    size_t i;
    const json_t *model;
    json_array_foreach(json_object_get(report, "models"), i, model) {
        printf("%-13s%s: %lld Hz, width %lld, id %s\n", "model", report_text(model, "name"),
               report_number(model, "rate"), report_number(model, "width"),
               report_text(model, "id"));
    }
}
