/* Asks the daemon for its status, or for a reload. */
#pragma once

#include "cli/json_members.h"
#include "proto/wire.h"

/* Sends a STATUS or a RELOAD, prints the report and returns the exit status. `socket` is NULL for
 * the default. */
int control_run(const char *socket, sfe_wire_type request, long timeout_seconds,
                void (*print)(const json_t *report));

/* Prints a line for each model on standard output. */
void report_print_models(const json_t *report);

/* Lists, for a person, the changed settings that need a restart; or gives NULL. */
const char *report_changed_settings(const json_t *report);
