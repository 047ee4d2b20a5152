#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/control.h"
#include "cli/shared_options.h"

enum { TIMEOUT_SECONDS = 80 }; /* just under what systemd allows ExecReload */

static void print_report(const json_t *report) {
    report_print_models(report);
    const char *changed = report_changed_settings(report);
    if (changed)
        console_print("warning: only a restart applies the change to %s", changed);
}

int reload_command(int argc, char **argv) {
    const char *socket = NULL;
    const option options[] = {socket_option(&socket), {0}};
    const syntax command = {
        .operands = "",
        .description = "Have the daemon load its models again, as root or as its own user.\n"
                       "Running streams keep the model they began with. If one file is bad, "
                       "nothing changes.",
        .example = "sudo sparsefeat reload",
    };
    parse_arguments(argc, argv, &command, options);
    return control_run(socket, SFE_WIRE_RELOAD, TIMEOUT_SECONDS, print_report);
}
