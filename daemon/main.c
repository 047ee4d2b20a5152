#include "common/files.h"
#include "common/heap.h"
#include "daemon/log.h"
#include "daemon/server.h"

#include <assert.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, MAX_OPTIONS = 32, MAX_ARGUMENTS = 128, HELP_COLUMN = 29 };

static int print_help(void) {
    puts("Usage: sparsefeatd [OPTIONS]\n"
         "Serve speech features on a Unix socket. SIGHUP reloads the models. SIGTERM or SIGINT\n"
         "lets running streams finish, and a second one stops at once.\n\n"
         "  --config FILE              read NAME = VALUE lines of the options below, which win");
    for (const sfe_setting *s = daemon_settings; s->name; s++) {
        const int used = printf("  --%s %s", s->name, s->value_name);
        printf("%*s%s", HELP_COLUMN - used, "", s->help);
        if (s->default_value)
            printf(" (default: %s)", s->default_value);
        putchar('\n');
    }
    puts("  --check                    test the settings and the models, and exit\n"
         "  -h, --help                 show this help\n"
         "  --version                  show the version\n\n"
         "Example:\n"
         "  sparsefeatd --socket /tmp/sparsefeat.sock");
    return fflush(stdout) != 0;
}

/* Answers cli/completion.bash, whose request for the names of the options is "-". */
static int complete(const char *request, const struct option *options) {
    for (; strcmp(request, "-") == 0 && options->name; options++)
        printf("--%s\n", options->name);
    return EXIT_SUCCESS;
}

static int serve(const command_line *given, bool only_checks) {
    sfe_error error;
    if (only_checks ? server_check(given, &error) : server_run(given, &error))
        return EXIT_SUCCESS;
    log_line(LOG_ERR, "%s", error.text);
    return error.code == SFE_E_OPTION ? EXIT_USAGE : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    sfe_hold_standard_descriptors();
    struct option options[MAX_OPTIONS] = {
        {.name = "config", .has_arg = required_argument, .val = 'c'},
        {.name = "check", .val = 'C'},
        {.name = "help", .val = 'h'},
        {.name = "version", .val = 'V'},
    };
    size_t count = 4;
    for (const sfe_setting *s = daemon_settings; s->name; s++) {
        assert(count + 1 < MAX_OPTIONS);
        options[count] =
            (struct option){.name = s->name, .has_arg = required_argument, .val = (int)count};
        count++;
    }
    const char *completion = getenv("SPARSEFEAT_COMPLETE");
    if (completion)
        return complete(completion, options);

    bool only_checks = false;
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
        if (code == 'C')
            only_checks = true;
        else if (code == 'c')
            given.config = optarg;
        else
            arguments[given.count++] = (assignment){.name = options[code].name, .value = optarg};
    }
    if (optind < argc) {
        log_line(LOG_ERR, "unexpected argument '%s'; try --help", argv[optind]);
        return EXIT_USAGE;
    }
    sfe_fix_heap_thresholds(1 << 20); /* A usual pass fits in this. */
    return serve(&given, only_checks);
}
