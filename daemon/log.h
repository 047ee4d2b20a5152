/* One line on standard error. Safe on any thread. */
#pragma once

#include "common/error.h"

#include <syslog.h>

/* `priority` is one of syslog's. The journal is told it; a person sees only "warning". */
void log_line(int priority, const char *format, ...) SFE_PRINTF(2, 3);
