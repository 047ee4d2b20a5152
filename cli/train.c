#include "model/train/train.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/console.h"
#include "model/parallel.h"

#include <limits.h>

int train_command(int argc, char **argv) {
    sfe_training recipe = sfe_train_defaults();
    string_list settings = {0};
    const char *path = NULL;
    long features = (long)recipe.features, seed = (long)recipe.seed, jobs = (long)sfe_core_count();
    const option options[] = {
        output_option(&path, "the model file to write"),
        {"features", "N", "features to learn, before the split (default: 256)", .number = &features,
         .least = 1, .most = SFE_MAX_FEATURES},
        {"seed", "N", "of the starting weights (default: 1)", .number = &seed, .most = LONG_MAX},
        {"iterations", "N", "the most iterations (default: 10)", .number = &recipe.iterations,
         .most = INT_MAX},
        {"jobs", "N", "threads, which change no result (default: all cores)", .letter = 'j',
         .number = &jobs, .least = 1, .most = SFE_MAX_THREADS},
        channel_option(&settings),
        strict_rate_option(&settings),
        {0},
    };
    const syntax command = {"CORPUS -o MODEL",
                            1,
                            1,
                            "Learn a model from a folder tree of speech.",
                            "sparsefeat train recordings/ -o mine.safetensors",
                            options};
    const char *input = parse_arguments(argc, argv, &command)[0];
    recipe.features = (size_t)features;
    recipe.seed = (uint64_t)seed;
    recipe.audio = options_from(&settings);

    const sfe_crew crew = {.threads = (size_t)jobs, .ranks = 1, .monitor = console};
    sfe_corpus corpus = {0};
    sfe_output output = {0};
    sfe_error error;
    sfe_model *model =
        sfe_corpus_read(&corpus, input, false, &error) && sfe_output_open(&output, path, &error)
            ? sfe_train(&recipe, &corpus, &crew, &error)
            : NULL;
    if (!model && output.file && error.code == SFE_E_DATA)
        sfe_error_locate(&error, "%s", input);
    const bool ok = model && sfe_archive_write(&model->archive, &output, &error);
    if (ok)
        say("wrote %s: %s iterations on %s examples (%s)", path,
            sfe_archive_get(&model->archive, "iterations"),
            sfe_archive_get(&model->archive, "examples"),
            sfe_archive_get(&model->archive, "stop_reason"));
    sfe_output_discard(&output);
    sfe_model_free(model);
    sfe_corpus_free(&corpus);
    return conclude(ok, &error);
}
