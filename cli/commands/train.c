#include "model/train/train.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/output/guard.h"
#include "cli/ranks.h"
#include "cli/recipe_options.h"
#include "cli/shared_options.h"
#include "common/parallel.h"
#include "common/text.h"
#include "model/corpus/corpus_file.h"
#include "model/corpus/labels/label_source.h"
#include "model/corpus/timit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *input, *output, *init;
    bool allow_commands, is_matrix;
    sfe_corpus corpus;
    sfe_recipe recipe;
    sfe_parallel_context parallel;
} request;

/* A few recordings stand for them all. */
static void mention_labels(const sfe_corpus *corpus) {
    enum { TRIED = 8 };
    bool is_found = false;
    for (size_t i = 0; !is_found && i < corpus->count; i += sfe_divide_up(corpus->count, TRIED)) {
        sfe_labels labels = {0};
        const bool is_read =
            sfe_labels_of_recording(&labels, (sfe_label_options){0}, &corpus->utterances[i],
                                    &(sfe_monitor){0}, &(sfe_error){0});
        is_found = is_read && labels.count > 0;
        sfe_labels_free(&labels);
    }
    if (is_found)
        console_print("this corpus has labels; --supervised learns far better features from them");
}

static sfe_model *learn_from_corpus(request *r, sfe_error *error) {
    const char *choice;
    if (!sfe_timit_keep_training(&r->corpus, &choice, error))
        return NULL;
    if (choice && r->parallel.rank == 0)
        console_print("training on %s: %zu utterances of %zu speakers", choice, r->corpus.count,
                      r->corpus.speaker_count);
    if (!r->recipe.learner->train && r->parallel.rank == 0)
        mention_labels(&r->corpus);
    sfe_model *model = sfe_train(&r->recipe, &r->corpus, &r->parallel, error);
    if (!model && error->code == SFE_E_DATA)
        sfe_error_locate(error, "%s", r->input);
    if (model && choice && !sfe_tensor_file_set(&model->file, "corpus", choice, error)) {
        sfe_model_free(model);
        model = NULL;
    }
    return model;
}

static sfe_model *learn_from_matrix(const request *r, sfe_error *error) {
    sfe_npy_matrix matrix = {0};
    sfe_model *model = NULL;
    if (!sfe_npy_read(&matrix, r->input, error))
        goto done;
    model = sfe_train_matrix(&r->recipe, &matrix, &r->parallel, error);
    if (!model && error->code == SFE_E_DATA)
        sfe_error_locate(error, "%s", r->input);
done:
    sfe_buffer_free(&matrix.values);
    return model;
}

static void report_written(const char *path, const sfe_tensor_file *file) {
    const char *examples = sfe_tensor_file_get(file, "examples");
    const char *epochs = sfe_tensor_file_get(file, "epochs_run");
    if (epochs)
        console_print("wrote %s from %s examples, in %s epoch%s", path, examples, epochs,
                      strcmp(epochs, "1") == 0 ? "" : "s");
    else
        console_print("wrote %s from %s examples; stopped after %s iterations: %s", path, examples,
                      sfe_tensor_file_get(file, "iterations_run"),
                      sfe_tensor_file_get(file, "stop_reason"));
}

/* The output is tried first, so that hours are not spent on a model that cannot be saved. Only a
 * pipe or a device stays open, since a kill could leave a temporary file behind. */
static bool try_output(request *r, sfe_output *output, const char *checkpoint, sfe_error *error) {
    if (!guard_open(output, r->output, WRITES_DATA, error))
        return false;
    if (!output->is_temporary)
        return true;
    sfe_output_discard(output);
    r->recipe.checkpoint = checkpoint;
    if (!r->recipe.resume && access(checkpoint, F_OK) == 0)
        return sfe_fail(error, SFE_E_OPTION,
                        "%s holds an unfinished run; add --resume to go on from it, or remove it "
                        "to start afresh",
                        checkpoint);
    return true;
}

static bool prepare(request *r, sfe_output *output, sfe_error *error) {
    const char *checkpoint = lasting_text("%s.checkpoint", r->output);
    r->recipe.checkpoint = r->recipe.resume ? checkpoint : NULL;
    if (!r->is_matrix && !read_corpus(&r->corpus, (char *[]){(char *)r->input, NULL},
                                      r->allow_commands, &r->recipe.audio, error))
        return false;
    return r->parallel.rank != 0 || try_output(r, output, checkpoint, error);
}

static bool save(const request *r, const sfe_model *model, sfe_output *output, sfe_error *error) {
    if (!output->file && !guard_open(output, r->output, WRITES_DATA, error))
        return false;
    if (!sfe_tensor_file_write(&model->file, output, error))
        return false;
    report_written(r->output, &model->file);
    return true;
}

/* A run that diverged or learned nothing would do so again, so its own checkpoint is of no use. */
static void settle_checkpoint(const sfe_recipe *recipe, bool ok, const sfe_error *error) {
    if (!recipe->checkpoint)
        return;
    if (ok || (error->code == SFE_E_MODEL && !recipe->resume))
        unlink(recipe->checkpoint);
    else if (error->code != SFE_E_MODEL && access(recipe->checkpoint, F_OK) == 0)
        console_print("the same command with --resume goes on from %s", recipe->checkpoint);
}

static bool train(request *r, sfe_error *error) {
    sfe_output output = {0};
    if (!prepare(r, &output, error))
        return false;
    sfe_model *model = r->is_matrix ? learn_from_matrix(r, error) : learn_from_corpus(r, error);
    bool ok = model != NULL;
    if (r->parallel.rank == 0) {
        if (model)
            ok = save(r, model, &output, error);
        settle_checkpoint(&r->recipe, ok, error);
    }
    sfe_output_discard(&output);
    sfe_model_free(model);
    return ok;
}

/* Exits if the settings are wrong. */
static void make_recipe(request *r, string_list *settings, sfe_label_options labels) {
    sfe_error error;
    if (r->init)
        list_add(settings, "supervised=1");
    if (!sfe_recipe_make(&r->recipe, settings->items, !r->is_matrix, &error))
        usage_error("%s", error.text);
    if ((labels.path || labels.tier) && !r->recipe.learner->train)
        usage_error("--labels and --tier are only for --supervised");
    r->recipe.labels = labels;
}

static bool train_from_init(request *r, const string_list *settings, sfe_error *error) {
    sfe_model *model = sfe_model_load(r->init, error);
    if (!model)
        return false;
    if (!sfe_recipe_start_from(&r->recipe, settings->items, model, error))
        usage_error("%s", error->text);
    const bool ok = train(r, error);
    sfe_model_free(model);
    return ok;
}

int train_command(int argc, char **argv) {
    request r = {.parallel = {.ranks = 1, .monitor = console}};
    string_list settings = {0}, audio = {0};
    long jobs = (long)sfe_core_count();
    sfe_label_options labels = {0};
    bool resume = false, mpi = false;
    option options[MAX_OPTIONS] = {
        output_option(&r.output, "the model file to write"),
        corpus_labels_option(&labels.path),
        tier_option(&labels.tier),
        {"init", "MODEL", "adapt this model to the corpus's labels; implies --supervised",
         .text = &r.init},
        stream_option("channel", &audio),
        stream_option("strict-rate", &audio),
        allow_commands_option(&r.allow_commands),
        {"resume", NULL, "go on from MODEL.checkpoint", .flag = &resume},
        jobs_option(&jobs),
        {"mpi", NULL, "share the work among the ranks of mpirun", .flag = &mpi},
    };
    add_recipe_options(options, &settings);
    const syntax command = {
        .operands = "CORPUS -o MODEL",
        .min_operands = 1,
        .max_operands = 1,
        .description =
            "Learn a model from speech: a folder tree, a list of paths or a Kaldi data folder.\n"
            "CORPUS may also be a .npy matrix with an example in each row.\n"
            "The defaults shown are those of sparse filtering on speech. --supervised has\n"
            "--features 224,224,224,256 and --noise-floor 1.",
        .example = "sparsefeat train recordings/ -o mine.safetensors",
        .options = options,
    };
    r.input = parse_arguments(argc, argv, &command)[0];
    r.is_matrix = sfe_text_ends_with(r.input, ".npy") && !sfe_is_folder(r.input);
    r.parallel.threads = (size_t)jobs;
    guard_input(r.input);
    guard_input(r.init);
    guard_input(labels.path);
    guard_require(r.output);
    make_recipe(&r, &settings, labels);
    r.recipe.audio = options_from(&audio);
    r.recipe.resume = resume;

    sfe_error error;
    if (mpi && !ranks_join(&r.parallel, argv, &error))
        return exit_status(false, &error);
    const bool ok = r.init ? train_from_init(&r, &settings, &error) : train(&r, &error);
    sfe_corpus_free(&r.corpus);
    const int status = exit_status(ok, &error);
    if (mpi)
        ranks_leave(ok);
    return status;
}
