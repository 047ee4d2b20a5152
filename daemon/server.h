/* The daemon's main loop: start-up, signals, reloads, what it tells systemd, and the drain. */
#pragma once

#include "daemon/settings.h"

/* Serves until SIGTERM or SIGINT. Call it once, on the main thread. */
bool server_run(const command_line *given, sfe_error *error);

/* Loads the settings and the models, and touches no socket. */
bool server_check(const command_line *given, sfe_error *error);
