#include "model/train/train.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/dictionaries.h"
#include "cli/output/guard.h"
#include "cli/ranks.h"
#include "cli/shared_options.h"
#include "common/parallel.h"
#include "model/corpus/labels/label_source.h"
#include "model/corpus/timit.h"
#include "model/corpus/transcripts.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char **operands; /* the input alone */
    const char *input, *output, *init, *text_path;
    string_list dictionaries;
    string_list non_speech_paths;
    bool allow_commands, is_matrix;
    sfe_corpus corpus, non_speech;
    sfe_dictionary *dictionary;
    sfe_recipe recipe;
    sfe_parallel_context parallel;
    sfe_npy_matrix matrix;
    sfe_model *start, *model; /* what --init names, and what is learned */
    sfe_output file;
} request;

/* Whether any of a few recordings has labels. */
static bool has_labels(const sfe_corpus *corpus) {
    enum { TRIED = 8 };
    bool is_found = false;
    for (size_t i = 0; !is_found && i < corpus->count; i += sfe_divide_up(corpus->count, TRIED)) {
        sfe_labels labels = {0};
        const bool is_read =
            sfe_labels_of_recording(&labels, (sfe_label_options){.skips_words = true},
                                    &corpus->utterances[i], &(sfe_monitor){0}, &(sfe_error){0});
        is_found = is_read && labels.count > 0;
        sfe_labels_free(&labels);
    }
    return is_found;
}

/* Tells of what the corpus has that would make a better model. */
static void mention_better_ways(const request *r) {
    const bool is_labelled = r->recipe.labels.path || has_labels(&r->corpus);
    if (is_labelled && r->recipe.training != SFE_SUPERVISED)
        console_print(
            "this corpus has labels; --supervised learns from them to recognise its phones");
    if (!is_labelled && !r->dictionary && sfe_has_transcripts(&r->corpus))
        console_print(
            "this corpus has transcripts; to learn its phones from them, add --dictionary "
            "with a file, or with " SFE_CMU " for English, or with " SFE_LETTERS);
}

static bool choose_utterances(request *r, const char **choice, sfe_error *error) {
    if (!sfe_timit_keep_training(&r->corpus, choice, error))
        return false;
    if (*choice && r->parallel.rank == 0)
        console_print("training on %s: %zu utterances of %zu speakers", *choice, r->corpus.count,
                      r->corpus.speaker_count);
    if (r->parallel.rank == 0)
        mention_better_ways(r);
    return true;
}

static bool learn(request *r, sfe_error *error) {
    const char *choice = NULL;
    const bool is_ready = r->is_matrix ? sfe_npy_read(&r->matrix, r->input, error)
                                       : choose_utterances(r, &choice, error);
    if (!is_ready)
        return false;
    r->model = r->is_matrix ? sfe_train_matrix(&r->recipe, &r->matrix, &r->parallel, error)
                            : sfe_train(&r->recipe, &r->corpus, &r->parallel, error);
    if (!r->model)
        return error->code == SFE_E_DATA ? sfe_fail_at(error, "%s", r->input) : false;
    if (choice)
        sfe_tensor_file_set(&r->model->file, "corpus", choice);
    return true;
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
static bool try_output(request *r, const char *checkpoint, sfe_error *error) {
    if (!guard_open(&r->file, r->output, WRITES_DATA, error))
        return false;
    if (!r->file.is_temporary)
        return true;
    sfe_output_discard(&r->file);
    r->recipe.checkpoint = checkpoint;
    if (!r->recipe.resume && access(checkpoint, F_OK) == 0)
        return sfe_fail(error, SFE_E_OPTION,
                        "%s holds an unfinished run; add --resume to go on from it, or remove it "
                        "to start afresh",
                        checkpoint);
    return true;
}

static void mention_self_supervised(const request *r) {
    const double examples = strtod(sfe_tensor_file_get(&r->model->file, "examples"), NULL);
    const bool is_layerwise = !r->is_matrix && r->recipe.training == SFE_LAYERWISE;
    if (is_layerwise && examples * sfe_frontend_period(&r->recipe.frontend) >= 1800)
        console_print("from this much audio, --self-supervised learns better features, though it "
                      "takes longer");
}

static bool save(request *r, sfe_error *error) {
    if (!r->file.file && !guard_open(&r->file, r->output, WRITES_DATA, error))
        return false;
    if (!sfe_tensor_file_write(&r->model->file, &r->file, error))
        return false;
    report_written(r->output, &r->model->file);
    mention_self_supervised(r);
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

static bool read_text(request *r, sfe_error *error) {
    if (!read_transcripts(&r->corpus, r->input, r->text_path, error))
        return false;
    r->recipe.dictionary = r->dictionary = load_dictionary(&r->dictionaries, error);
    return r->dictionary;
}

static bool read_corpora(request *r, sfe_error *error) {
    if (!read_corpus(&r->corpus, r->operands, r->allow_commands, &r->recipe.audio, error))
        return false;
    if (r->dictionaries.count > 0 && !read_text(r, error))
        return false;
    if (!r->non_speech_paths.items[0])
        return true;
    const sfe_options any_audio = sfe_options_defaults();
    r->recipe.non_speech = &r->non_speech;
    return read_corpus(&r->non_speech, (char **)r->non_speech_paths.items, r->allow_commands,
                       &any_audio, error);
}

static bool train(request *r, const string_list *settings, sfe_error *error) {
    if (r->init) {
        r->start = sfe_model_load(r->init, error);
        if (!r->start)
            return false;
        if (!sfe_recipe_start_from(&r->recipe, settings->items, r->start, error))
            usage_error("%s", error->text);
    }
    const char *checkpoint = lasting_text("%s.checkpoint", r->output);
    r->recipe.checkpoint = r->recipe.resume ? checkpoint : NULL;
    if (!r->is_matrix && !read_corpora(r, error))
        return false;
    if (r->parallel.rank != 0) /* Only the first rank writes. */
        return learn(r, error);
    if (!try_output(r, checkpoint, error))
        return false;
    const bool ok = learn(r, error) && save(r, error);
    settle_checkpoint(&r->recipe, ok, error);
    return ok;
}

/* Exits if the settings are wrong. */
static void make_recipe(request *r, string_list *settings, sfe_label_options labels) {
    sfe_error error;
    if (r->text_path && r->dictionaries.count == 0)
        usage_error("--text needs --dictionary");
    const bool needs_labels = r->init || r->dictionaries.count > 0;
    for (size_t i = 0; needs_labels && i < settings->count; i++)
        if (sfe_assignment_value(settings->items[i], "self-supervised"))
            usage_error("--init and --dictionary learn from labels, so they cannot go with "
                        "--self-supervised");
    if (needs_labels)
        list_add(settings, "supervised=1");
    if (!sfe_recipe_make(&r->recipe, settings->items, !r->is_matrix, &error))
        usage_error("%s", error.text);
    if ((labels.path || labels.tier) && r->recipe.training != SFE_SUPERVISED)
        usage_error("--labels and --tier are only for --supervised");
    if (r->non_speech_paths.items[0] && r->recipe.training == SFE_LAYERWISE)
        usage_error("--non-speech is only for --supervised and --self-supervised");
    if (r->non_speech_paths.items[0] && !r->recipe.sequence.perturbs)
        usage_error("--non-speech is a perturbation, so it cannot go with --perturb no");
    if (r->non_speech_paths.count > 1)
        usage_error("--non-speech takes one corpus; put its parts in one folder, or in a list");
    r->recipe.labels = labels;
}

/* The row of that name, or else the first empty one. */
static option *row_for(option *options, const char *name) {
    option *o = options;
    while (o->name && strcmp(o->name, name) != 0)
        o++;
    assert(o - options < MAX_OPTIONS - 1);
    return o;
}

static void add_table(option *options, const sfe_setting *table, const void *defaults,
                      string_list *settings) {
    for (const sfe_setting *s = table; s->name; s++)
        *row_for(options, s->name) = setting_option(s, defaults, settings);
}

/* Learners may share a setting's name, each with a default of its own. */
static void add_learner(option *options, const sfe_learner *learner, string_list *settings) {
    sfe_recipe recipe = {0};
    sfe_settings_init(learner->settings, recipe.learner_settings);
    for (const sfe_setting *s = learner->settings; s && s->name; s++) {
        option *row = row_for(options, s->name);
        const char *others = row->name ? lasting_text("%s, ", row->default_value) : "";
        *row = setting_option(s, recipe.learner_settings, settings);
        row->default_value = lasting_text("%s%s for %s", others, row->default_value, learner->name);
    }
}

/* Makes room for the name of each learner. */
#define PLACE(name) NULL,

/* Adds the options that the recipe, the front end and the learners declare, after the last row. */
static void add_recipe_options(option options[MAX_OPTIONS], string_list *settings) {
    static const char *methods[] = {SFE_LEARNERS(PLACE) NULL};
    sfe_recipe defaults;
    sfe_recipe_make(&defaults, (const char *[]){NULL}, true, &(sfe_error){0});
    add_table(options, sfe_recipe_settings, &defaults, settings);
    add_table(options, sfe_layerwise_settings, &defaults, settings);
    for (size_t i = 0; sfe_learners[i]; i++) {
        methods[i] = sfe_learners[i]->name;
        add_learner(options, sfe_learners[i], settings);
    }
    row_for(options, "method")->choices = methods;
    sfe_settings_init(sfe_sequence_settings_table, &defaults.sequence);
    add_table(options, sfe_sequence_settings_table, &defaults.sequence, settings);
    add_table(options, sfe_frontend_settings, &defaults.frontend, settings);
}

int train_command(int argc, char **argv) {
    request r = {.parallel = {.threads = sfe_core_count(), .ranks = 1, .monitor = console}};
    string_list settings = {0}, audio = {0};
    sfe_label_options labels = {0};
    bool resume = false, mpi = false;
    option options[MAX_OPTIONS] = {
        output_option(&r.output, "the model file to write"),
        corpus_labels_option(&labels.path),
        tier_option(&labels.tier),
        dictionary_option(&r.dictionaries, NULL),
        transcripts_option(&r.text_path),
        {"init", "MODEL", "adapt this model to the corpus's labels; implies --supervised",
         .text = &r.init},
        {"non-speech", "CORPUS", "recordings that hold no speech, to mix in",
         .list = &r.non_speech_paths},
        stream_option("channel", &audio),
        stream_option("strict-rate", &audio),
        allow_commands_option(&r.allow_commands),
        {"resume", NULL, "go on from MODEL.checkpoint", .flag = &resume},
        jobs_option(&r.parallel.threads),
        {"mpi", NULL, "share the work among the ranks of mpirun", .flag = &mpi},
    };
    add_recipe_options(options, &settings);
    const syntax command = {
        .operands = "CORPUS -o MODEL",
        .max_operands = 1,
        .description =
            "Learn a model from speech: a folder tree, a list, a table or a Kaldi data folder.\n"
            "--supervised learns from phone times, and --dictionary from transcripts too.\n"
            "CORPUS may also be a .npy matrix with an example in each row.\n"
            "The defaults shown are those of sparse filtering on speech. --supervised and\n"
            "--self-supervised have --noise-floor 1, and layers that suit the amount of speech.",
        .example = "sparsefeat train recordings/ -o mine.safetensors",
    };
    r.operands = parse_arguments(argc, argv, &command, options);
    r.input = r.operands[0];
    r.is_matrix = sfe_text_ends_with(r.input, ".npy") && !sfe_is_folder(r.input);
    guard_input(r.input);
    guard_input(r.init);
    guard_input(r.non_speech_paths.items[0]);
    guard_input(labels.path);
    guard_require(r.output);
    make_recipe(&r, &settings, labels);
    r.recipe.audio = options_from(&audio);
    r.recipe.resume = resume;

    sfe_error error;
    if (mpi && !ranks_join(&r.parallel, argv, &error))
        return exit_status(false, &error);
    const bool ok = train(&r, &settings, &error);
    sfe_output_discard(&r.file);
    sfe_model_free(r.model);
    sfe_model_free(r.start);
    sfe_buffer_free(&r.matrix.values);
    sfe_corpus_free(&r.corpus);
    sfe_corpus_free(&r.non_speech);
    sfe_dictionary_free(r.dictionary);
    const int status = exit_status(ok, &error);
    if (mpi)
        ranks_leave(ok);
    return status;
}
