/* The command's messages on standard error, and Ctrl-C. Safe on any thread. */
#pragma once

#include "common/monitor.h"

/* Draws a progress bar if standard error is a terminal, prints warnings, and stops at a signal. */
extern const sfe_monitor console;

/* SIGINT, SIGTERM, SIGHUP and SIGPIPE then only ask for a stop, so that outputs are cleaned up. */
void console_catch_signals(void);

/* If the audio comes from a pipe or a device, the first signal then only ends it. */
void console_expect_live_audio(const char *path);
bool console_has_live_audio(void);

/* Fails with SFE_E_STOPPED after any signal, except a Ctrl-C that only ended live audio. */
bool console_check_uninterrupted(sfe_error *error);

/* Prints one line, above the progress bar. */
void console_print(const char *format, ...) SFE_PRINTF(1, 2);

/* Removes the progress bar. */
void console_clear(void);

/* Ends a command: prints the error if it failed, and returns the exit status. If it failed after a
 * signal, that signal ends the process. */
int exit_status(bool ok, const sfe_error *error);
