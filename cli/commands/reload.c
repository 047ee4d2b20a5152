#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/control.h"
#include "cli/shared_options.h"

enum { TIMEOUT_SECONDS = 80 }; /* just under what systemd allows ExecReload */

int reload_command(int argc, char **argv) {
    const char *socket = NULL;
    const option options[] = {socket_option(&socket), {0}};
    const syntax command = {
        .operands = "",
        .description = "Have the daemon load its models again, as root or as its own user.\n"
                       "Running streams keep the model they began with. If one file is bad, "
                       "nothing changes.",
        .example = "sudo sparsefeat reload",
        .options = options,
    };
    parse_arguments(argc, argv, &command);
    sfe_error error;
    json_t *report = control_ask(socket, SFE_WIRE_RELOAD, TIMEOUT_SECONDS, &error);
    if (!report)
        return exit_status(false, &error);
    report_print_models(report);
    const char *changed = report_changed_settings(report);
    if (changed)
        console_print("warning: only a restart applies the change to %s", changed);
    json_decref(report);
    return exit_status(true, &error);
}
