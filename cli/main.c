#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/suggestion.h"
#include "common/files.h"
#include "model/train/blas.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"stream", "send audio to the daemon and save its features", stream_command},
    {"extract", "compute the features of a recording or a corpus, with no daemon", extract_command},
    {"phones", "recognise the phones of a recording, a corpus or live audio", phones_command},
    {"align", "find when each word and phone of a transcript is spoken", align_command},
    {"train", "learn a model from speech, with or without its labels", train_command},
    {"eval", "measure phone classification on a labelled corpus", eval_command},
    {"classify", "label a recording's segments, through the daemon", classify_command},
    {"transform", "encode the rows of a matrix", transform_command},
    {"plot", "draw features, filters, a training curve or a confusion matrix", plot_command},
    {"info", "describe a model", info_command},
    {"status", "show what the daemon is serving, and how it is doing", status_command},
    {"reload", "have the daemon load its models again", reload_command},
};

static void print_help(FILE *to) {
    fputs("Usage: sparsefeat COMMAND [OPTIONS]\n"
          "Learned sparse features of speech, one vector every 10 ms.\n\n",
          to);
    for (size_t i = 0; i < SFE_COUNT(commands); i++)
        fprintf(to, "  %-11s%s\n", commands[i].name, commands[i].summary);
    fputs("\nEvery command has --help and --version.\n\n"
          "Example:\n  sparsefeat extract speech.wav -o speech.npy\n",
          to);
}

int main(int argc, char **argv) {
    sfe_hold_standard_descriptors();
    if (argc < 2 && completion_request()) {
        for (size_t i = 0; i < SFE_COUNT(commands); i++)
            puts(commands[i].name);
        return EXIT_SUCCESS;
    }
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    /* "help COMMAND" is "COMMAND --help". */
    if (argc > 2 && strcmp(argv[1], "help") == 0 && strcmp(argv[2], "help") != 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0)
        return puts("sparsefeat " SFE_VERSION) < 0;
    sfe_blas_use_one_thread();
    console_catch_signals();
    suggestion s = {.typed = argv[1]};
    for (size_t i = 0; i < SFE_COUNT(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
        suggestion_consider(&s, commands[i].name);
    }
    if (s.best)
        usage_error("unknown command '%s'; did you mean %s?", argv[1], s.best);
    usage_error("unknown command '%s'", argv[1]);
}
