#include "daemon/log.h"
#include "daemon/server.h"
#include "model/kernel/blas.h"

#include <getopt.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2, MAX_ARGUMENTS = 128 };

static int print_help(void) {
    puts("Usage: sparsefeatd [OPTIONS]\n"
         "Serve speech features on a Unix socket. SIGHUP reloads the models. SIGTERM or SIGINT\n"
         "lets running streams finish, and a second one stops at once.\n\n"
         "  --config FILE              read NAME = VALUE lines of the options below, which win");
    settings_print_help(stdout);
    puts("  -h, --help                 show this help\n"
         "  --version                  show the version\n\n"
         "Example:\n"
         "  sparsefeatd --socket /tmp/sparsefeat.sock");
    return fflush(stdout) != 0;
}

int main(int argc, char **argv) {
    struct option options[SETTING_COUNT + 4] = {
        [SETTING_COUNT] = {"config", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
    };
    for (size_t i = 0; i < SETTING_COUNT; i++)
        options[i] = (struct option){settings_name(i), required_argument, NULL, (int)i};

    assignment arguments[MAX_ARGUMENTS];
    command_line given = {.arguments = arguments};
    for (int code; (code = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (code == 'h')
            return print_help();
        if (code == 'V')
            return puts("sparsefeatd " SFE_VERSION) < 0;
        if (code == '?')
            return EXIT_USAGE;
        if (given.count == MAX_ARGUMENTS) {
            log_line(LOG_ERR, "over the limit of %d options", MAX_ARGUMENTS);
            return EXIT_USAGE;
        }
        if (code == 'c')
            given.config = optarg;
        else
            arguments[given.count++] = (assignment){options[code].name, optarg};
    }
    if (optind < argc) {
        log_line(LOG_ERR, "unexpected argument '%s'; try --help", argv[optind]);
        return EXIT_USAGE;
    }

    sfe_blas_use_one_thread();
    sfe_error error;
    if (server_run(&given, &error))
        return EXIT_SUCCESS;
    log_line(LOG_ERR, "%s", error.text);
    return error.code == SFE_E_OPTION ? EXIT_USAGE : EXIT_FAILURE;
}
