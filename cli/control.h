/* Asks the daemon for its status, or for a reload. */
#pragma once

#include "common/error.h"
#include "proto/wire.h"

#include <jansson.h>

/* Sends a STATUS or a RELOAD and waits for the report, which the caller releases; or gives NULL.
 * `socket` is NULL for the default. */
json_t *control_ask(const char *socket, sfe_wire_type request, long timeout_seconds,
                    sfe_error *error);

/* A member of the report; 0 or empty if it is missing. */
json_int_t report_number(const json_t *object, const char *key);
const char *report_text(const json_t *object, const char *key);

/* A line for each model, on standard output. */
void report_print_models(const json_t *report);

/* Those that need a restart, as a list for a person; empty if none do. */
const char *report_changed_settings(const json_t *report, char text[static 512]);
