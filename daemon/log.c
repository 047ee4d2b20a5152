#include "daemon/log.h"

#include "dsp/text.h"

#include <stdarg.h>
#include <stdio.h>

void log_line(int priority, const char *format, ...) {
    char text[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sfe_text_disarm(text);
    fprintf(stderr, "sparsefeatd: %s%s\n", priority == LOG_WARNING ? "warning: " : "", text);
}
