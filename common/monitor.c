#include "common/monitor.h"

void sfe_monitor_inform(const sfe_monitor *monitor, const char *format, ...) {
    if (!monitor->inform)
        return;
    char line[1024];
    SFE_PRINT_LINE(line, format);
    monitor->inform(line);
}

bool sfe_monitor_skip(const sfe_monitor *monitor, sfe_error *error) {
    if (error->code == SFE_E_MEMORY || error->code == SFE_E_STOPPED ||
        !sfe_monitor_check_cancel(monitor, error))
        return false;
    if (monitor->skip)
        monitor->skip(error);
    return true;
}
