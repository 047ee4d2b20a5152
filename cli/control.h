/* Asks the daemon for its status, or for a reload. */
#pragma once

#include "cli/json_members.h"
#include "common/error.h"
#include "proto/wire.h"

/* Sends a STATUS or a RELOAD and waits for the report, which the caller releases; or gives NULL.
 * `socket` is NULL for the default. */
json_t *control_ask(const char *socket, sfe_wire_type request, long timeout_seconds,
                    sfe_error *error);

/* Prints a line for each model on standard output. */
void report_print_models(const json_t *report);

/* Lists, for a person, the changed settings that need a restart; or gives NULL. */
const char *report_changed_settings(const json_t *report);
