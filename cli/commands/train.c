#include "model/train/train.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/ranks.h"
#include "cli/shared_options.h"
#include "common/parallel.h"
#include "common/text.h"
#include "model/corpus/timit.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const char *input, *output;
    bool allow_commands, is_matrix;
    sfe_recipe recipe;
    sfe_parallel_context parallel;
} request;

static sfe_model *learn_from_corpus(const request *r, sfe_error *error) {
    sfe_corpus corpus = {0};
    sfe_model *model = NULL;
    const char *choice;
    if (sfe_corpus_read(&corpus, r->input, r->allow_commands, error) &&
        sfe_corpus_protect(&corpus, r->input, r->output, error) &&
        sfe_timit_keep_training(&corpus, &choice, error)) {
        if (choice && r->parallel.rank == 0)
            console_print("training on %s: %zu utterances of %zu speakers", choice, corpus.count,
                          corpus.speaker_count);
        model = sfe_train(&r->recipe, &corpus, &r->parallel, error);
        if (!model && error->code == SFE_E_DATA)
            sfe_error_locate(error, "%s", r->input);
    }
    if (model && choice && !sfe_tensor_file_set(&model->file, "corpus", choice, error)) {
        sfe_model_free(model);
        model = NULL;
    }
    sfe_corpus_free(&corpus);
    return model;
}

static sfe_model *learn_from_matrix(const request *r, sfe_error *error) {
    sfe_npy_matrix table = {0};
    sfe_model *model = NULL;
    if (sfe_npy_read(&table, r->input, error)) {
        model = sfe_train_matrix(&r->recipe, &table, &r->parallel, error);
        if (!model && error->code == SFE_E_DATA)
            sfe_error_locate(error, "%s", r->input);
    }
    sfe_buffer_free(&table.values);
    return model;
}

/* The output is opened first, so that hours are not spent on a model that cannot be saved. */
static bool train(request *r, sfe_error *error) {
    const bool is_first = r->parallel.rank == 0;
    sfe_output output = {0};
    if (is_first && !sfe_output_open(&output, r->output, error))
        return false;
    char *checkpoint = sfe_text_format("%s.checkpoint", r->output);
    r->recipe.checkpoint = output.temporary || r->recipe.resume ? checkpoint : NULL;
    sfe_model *model = !sfe_allocated(checkpoint, error) ? NULL
                       : r->is_matrix                    ? learn_from_matrix(r, error)
                                                         : learn_from_corpus(r, error);
    const bool ok = model && (!is_first || sfe_tensor_file_write(&model->file, &output, error));
    if (ok && is_first) {
        const sfe_tensor_file *notes = &model->file;
        unlink(checkpoint);
        console_print("wrote %s from %s examples; stopped after %s iterations: %s", r->output,
                      sfe_tensor_file_get(notes, "examples"),
                      sfe_tensor_file_get(notes, "iterations_run"),
                      sfe_tensor_file_get(notes, "stop_reason"));
    } else if (!ok && is_first && checkpoint && error->code != SFE_E_MODEL &&
               access(checkpoint, F_OK) == 0) {
        console_print("the same command with --resume goes on from %s", checkpoint);
    }
    sfe_output_discard(&output);
    sfe_model_free(model);
    free(checkpoint);
    return ok;
}

static void apply_settings(sfe_recipe *recipe, const string_list *settings) {
    sfe_error error;
    for (size_t i = 0; i < settings->count; i++)
        if (!sfe_recipe_set(recipe, settings->items[i], &error))
            usage_error("%s", error.text);
}

int train_command(int argc, char **argv) {
    request r = {.recipe = sfe_recipe_defaults(), .parallel = {.ranks = 1, .monitor = console}};
    string_list rate = {0}, settings = {0}, audio = {0};
    long jobs = (long)sfe_core_count();
    bool mpi = false;
    const option options[] = {
        output_option(&r.output, "the model file to write"),
        {"features", "N[,N...]", "features to learn in each layer (default: 256)",
         .settings = &settings},
        {"method", "NAME",
         "sparse-filtering (the default), rica, ica, sparse-autoencoder,\nsparse-coding, kmeans or "
         "random",
         .settings = &settings},
        {"plain", NULL, "the paper's recipe, with nothing added for speech", .settings = &settings},
        {"seed", "N", "of the starting weights (default: 1)", .settings = &settings},
        {"iterations", "N", "the most for each layer (default: the method's)",
         .settings = &settings},
        {"tolerance", "X", "converged below this relative change (default: 1e-6)",
         .settings = &settings},
        {"drift", "X",
         "stop when the filters have moved this far; 0 is never\n(default: 0.2 on speech, unless "
         "--iterations is given)",
         .settings = &settings},
        {"start", "HOW", "dense filters, or local in frequency (the default on speech)",
         .settings = &settings},
        {"offsets", "X",
         "the largest offset of a feature, in standard deviations\n(default: 1 on speech)",
         .settings = &settings},
        {"max-examples", "N", "learn from an even sample of at most N; 0 is all",
         .settings = &settings},
        {"prepare", "HOW", "none, standardise, taper, pca or zca", .settings = &settings},
        {"activation", "NAME", "of sparse filtering: soft-absolute (the default) or log",
         .settings = &settings},
        {"reconstruction", "X", "weight of RICA's penalty in sparse filtering",
         .settings = &settings},
        {"sparsity", "X", "weight of the L1 penalty, for the methods that have one",
         .settings = &settings},
        {"steps", "N", "FISTA steps of sparse coding (default: 50)", .settings = &settings},
        {"cmvn", "MODE", "none, causal (the default), utterance or speaker", .settings = &settings},
        {"cmvn-memory", "N", "frames that causal CMVN remembers", .settings = &settings},
        {"rate", "HZ", "the model's sample rate (default: 16000)", .settings = &rate},
        {"frame-length", "N", "in samples (default: 25 ms)", .settings = &settings},
        {"frame-shift", "N", "in samples (default: 10 ms)", .settings = &settings},
        {"bands", "N", "mel filters (default: 23)", .settings = &settings},
        {"cepstra", "N", "statics in a frame (default: 13)", .settings = &settings},
        {"context", "N", "frames on each side of a window's centre (default: 5)",
         .settings = &settings},
        {"resampler", "NAME", "soxr-lq, soxr-mq, soxr-hq (the default) or soxr-vhq",
         .settings = &settings},
        channel_option(&audio),
        strict_rate_option(&audio),
        {"allow-commands", NULL, "run the lines of wav.scp that end in a pipe",
         .flag = &r.allow_commands},
        {"resume", NULL, "go on from MODEL.checkpoint", .flag = &r.recipe.resume},
        {"jobs", "N", "threads, which change no result (default: all cores)", .letter = 'j',
         .number = &jobs, .min = 1, .max = SFE_MAX_THREADS},
        {"mpi", NULL, "share the work among the ranks of mpirun", .flag = &mpi},
        {0},
    };
    const syntax command = {
        "CORPUS -o MODEL",
        1,
        1,
        "Learn a model from unlabelled speech: a folder tree, a list of paths or a Kaldi\n"
        "data folder. CORPUS may also be a .npy matrix with an example in each row.",
        "sparsefeat train recordings/ -o mine.safetensors",
        options};
    r.input = parse_arguments(argc, argv, &command)[0];
    r.is_matrix = sfe_text_ends_with(r.input, ".npy") && !is_folder(r.input);
    r.parallel.threads = (size_t)jobs;
    r.recipe.audio = options_from(&audio);
    apply_settings(&r.recipe, &rate); /* first, since it rescales the frames */
    apply_settings(&r.recipe, &settings);
    refuse_overwriting(r.input, r.output);
    sfe_error error;
    if (!sfe_recipe_resolve(&r.recipe, !r.is_matrix, &error))
        usage_error("%s", error.text);

    if (mpi && !ranks_join(&r.parallel, argv, &error))
        return exit_status(false, &error);
    const int status = exit_status(train(&r, &error), &error);
    if (mpi)
        ranks_leave(status == EXIT_SUCCESS);
    return status;
}
