#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/output/eval_report.h"
#include "cli/output/guard.h"
#include "cli/shared_options.h"
#include "common/parallel.h"
#include "model/bundled/bundled.h"
#include "model/corpus/timit.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MFCC, RANDOM, MODEL, BOTH, ROW_KINDS };
enum { DEFAULT_RBF_SEGMENTS = 10000, MAX_RBF_SEGMENTS = 40000 };

typedef struct {
    string_list paths; /* of the models */
    bool wanted[ROW_KINDS], refit;
    sfe_options audio;
    sfe_eval_config config;
    sfe_model *models[MAX_LIST];
    sfe_model *init; /* a bundled model that a refit starts from */
    sfe_corpus corpus;
    sfe_split split;
    sfe_label_options labels;
    char **operands; /* the corpus alone */
    const char *confusion_path, *saved_path;
    bool allow_commands;
    size_t folds;
    sfe_output confusion, saved;
    sfe_score *score;          /* of the latest row */
    sfe_classifier classifier; /* to be saved */
    json_t *report;
} eval_run;

static const char *fitted_on(const eval_run *run, int kind, const sfe_model *model) {
    const sfe_split_kind split = run->split.kind;
    const char *corpus = sfe_tensor_file_get(&model->file, "corpus");
    const bool describes_model = kind == MODEL || (kind == BOTH && !run->wanted[MODEL]);
    if (describes_model && sfe_tensor_file_get(&model->file, "init"))
        return "adapted from a model that is not known to be without the test speakers";
    if (kind == RANDOM || (kind == MODEL && run->refit))
        return split == SFE_SPLIT_BY_UTTERANCE ? "fitted without the test utterances"
                                               : "fitted without the test speakers";
    if (!describes_model)
        return NULL;
    if (split == SFE_SPLIT_STANDARD && corpus && strcmp(corpus, SFE_TIMIT_TRAIN_CHOICE) == 0)
        return "trained on TIMIT's TRAIN, so without the test speakers";
    return run->refit ? "fitted without the test data"
                      : "trained beforehand, not known to be without the test speakers; --refit "
                        "makes sure";
}

/* A model that was adapted from another is refitted from that one too. */
static bool find_init(eval_run *run, const sfe_model *model, sfe_recipe *recipe, sfe_error *error) {
    const char *id = sfe_tensor_file_get(&model->file, "init");
    if (!id)
        return true;
    for (size_t i = 0; i < run->paths.count; i++)
        if (strcmp(run->models[i]->id, id) == 0)
            recipe->init = run->models[i];
    for (const char *const *name = sfe_bundled_names; !recipe->init && *name; name++) {
        sfe_model_free(run->init);
        run->init = sfe_model_load(*name, error);
        if (!run->init)
            return false;
        if (strcmp(run->init->id, id) == 0)
            recipe->init = run->init;
    }
    if (!recipe->init)
        return sfe_fail(error, SFE_E_MODEL,
                        "a model was adapted from the one with the id %.12s; to refit it, give "
                        "that as another --model",
                        id);
    return sfe_recipe_start_from(recipe, (const char *[]){NULL}, recipe->init, error);
}

static void warn_of_other_data(const sfe_tensor_file *model) {
    if (sfe_tensor_file_get(model, "non_speech_frames"))
        console_print("warning: a model learned with --non-speech, and is refitted without it");
    if (sfe_tensor_file_get(model, "transcripts"))
        console_print("warning: a model learned from transcripts, and is refitted from the labels");
}

static bool choose_features(eval_run *run, int kind, sfe_feature_set *feature_set,
                            sfe_recipe *recipe, sfe_error *error) {
    static const char *const stages[] = {"stage=deltas", "stage=features", "stage=features",
                                         "stage=deltas,features"};
    if (kind == RANDOM || (run->refit && kind != MFCC)) {
        const sfe_learner *learner = kind == RANDOM ? &sfe_learner_random : NULL;
        if (!sfe_recipe_of(recipe, feature_set->model, learner, error))
            return false;
        if (!learner && !find_init(run, feature_set->model, recipe, error))
            return false;
        if (!learner)
            warn_of_other_data(&feature_set->model->file);
        recipe->audio = run->audio;
        recipe->labels = run->labels;
        feature_set->refit = recipe;
    }
    return sfe_options_set(&feature_set->options, stages[kind], error);
}

static const char *const row_titles[] = {"MFCC", "random weights", "model", "MFCC + model"};

static const char *row_name(const eval_run *run, int kind, size_t index) {
    if (kind == MFCC || kind == RANDOM)
        return row_titles[kind];
    const char *model = run->paths.count ? run->paths.items[index] : "bundled model";
    return lasting_text("%s%.280s", kind == BOTH ? "MFCC + " : "", model);
}

/* The confusion matrix and the saved classifier are those of the first model's own row. */
static bool add_row(eval_run *run, int kind, size_t index, sfe_error *error) {
    const sfe_model *model = run->models[index];
    const bool is_main = kind == MODEL && index == 0, saves = is_main && run->saved.file;
    sfe_feature_set features = {.name = row_titles[kind],
                                .options = run->audio,
                                .model = model,
                                .scores_head = kind == MODEL};
    sfe_recipe recipe;
    if (!choose_features(run, kind, &features, &recipe, error))
        return false;
    memset(run->score, 0, sizeof *run->score);
    if (!sfe_evaluate(&run->config, &features, run->score, saves ? &run->classifier : NULL, error))
        return false;
    const char *id = kind == MFCC || features.refit ? NULL : model->id;
    if (!report_add(run->report, row_name(run, kind, index), id, fitted_on(run, kind, model),
                    run->score, error))
        return false;
    const bool writes_confusion = is_main && run->confusion.file;
    if (writes_confusion && !report_write_confusion(run->report, &run->confusion, error))
        return false;
    return !saves || sfe_classifier_write(&run->classifier, &run->split.dataset, model->id,
                                          &run->saved, error);
}

/* With no --model, the first path is NULL, which is the default model. */
static bool load_models(eval_run *run, sfe_error *error) {
    for (size_t i = 0; i < sfe_max(run->paths.count, 1); i++) {
        const char *path = run->paths.items[i];
        guard_input(path);
        run->models[i] = sfe_model_load(path, error);
        if (!run->models[i])
            return false;
        if (!run->models[i]->mfcc)
            return sfe_fail(error, SFE_E_MODEL, "%s: the model takes rows of a matrix, not audio",
                            path);
    }
    return true;
}

static bool open_outputs(eval_run *run, sfe_error *error) {
    guard_input(run->labels.path);
    for (size_t i = 0; i < run->split.dataset.corpus.count; i++)
        guard_input(run->split.dataset.labels[i].path);
    if (run->confusion_path &&
        !guard_open(&run->confusion, run->confusion_path, WRITES_DATA, error))
        return false;
    return !run->saved_path || guard_open(&run->saved, run->saved_path, WRITES_DATA, error);
}

static bool add_rows(eval_run *run, sfe_error *error) {
    run->report = report_begin(&run->config);
    run->score = malloc(sizeof *run->score);
    if (!run->report || !run->score)
        return sfe_fail_memory(error);
    for (int kind = 0; kind < ROW_KINDS; kind++) {
        const size_t count = kind == MODEL ? sfe_max(run->paths.count, 1) : 1;
        for (size_t i = 0; i < count; i++)
            if (run->wanted[kind] && !add_row(run, kind, i, error))
                return false;
    }
    return true;
}

static bool evaluate(eval_run *run, sfe_error *error) {
    if (!load_models(run, error))
        return false;
    if (!read_corpus(&run->corpus, run->operands, run->allow_commands, &run->audio, error))
        return false;
    const sfe_dataset_options options = {.labels = run->labels,
                                         .monitor = &console,
                                         .model = run->models[0],
                                         .audio = run->audio,
                                         .threads = run->config.parallel.threads};
    if (!sfe_split_read(&run->split, &run->corpus, &options, run->folds, error))
        return sfe_fail_at(error, "%s", run->operands[0]);
    return open_outputs(run, error) && add_rows(run, error);
}

static void free_run(eval_run *run) {
    json_decref(run->report);
    free(run->score);
    sfe_classifier_free(&run->classifier);
    sfe_output_discard(&run->confusion);
    sfe_output_discard(&run->saved);
    sfe_split_free(&run->split);
    sfe_corpus_free(&run->corpus);
    sfe_model_free(run->init);
    for (size_t i = 0; i < MAX_LIST; i++)
        sfe_model_free(run->models[i]);
}

static void check_usage(const eval_run *run) {
    const char *confusion = run->confusion_path, *saved = run->saved_path;
    if ((confusion || saved) && !run->wanted[MODEL])
        usage_error("--confusion and --save-classifier need the model among --rows");
    if (saved && run->refit)
        usage_error(
            "--save-classifier needs one model to pin, and --refit makes one for each fold");
    if (confusion && saved && sfe_is_same_file(confusion, saved))
        usage_error("--confusion and --save-classifier name the same file");
}

static void choose_rows(bool *wanted, const char *list) {
    static const char *const names[] = {"mfcc", "random", "model", "both", NULL};
    for (char name[SFE_ITEM_SIZE]; sfe_text_next_item(&list, name);) {
        sfe_error error;
        const int kind = sfe_parse_choice("row", name, names, &error);
        if (kind < 0)
            usage_error("%s", error.text);
        wanted[kind] = true;
    }
}

static size_t segment_limit(sfe_svm_kernel kernel, size_t asked) {
    if (kernel == SFE_SVM_RBF && asked > MAX_RBF_SEGMENTS)
        usage_error("the RBF kernel takes 16 bytes for each two segments; its limit is %d",
                    MAX_RBF_SEGMENTS);
    if (asked)
        return asked;
    return kernel == SFE_SVM_RBF ? DEFAULT_RBF_SEGMENTS : SIZE_MAX;
}

int eval_command(int argc, char **argv) {
    static const char *const kernels[] = {"linear", "rbf", NULL};
    eval_run run = {.folds = 5,
                    .config = {.split = &run.split, .parallel = {.ranks = 1, .monitor = console}}};
    string_list audio = {0};
    const char *rows = "mfcc,random,model,both";
    size_t max_segments = 0, jobs = sfe_core_count();
    double cost = -1;
    int kernel = SFE_SVM_LINEAR;
    bool json = false;
    const option options[] = {
        {"model", "FILE",
         "a model to score; repeat it for several (default: " SFE_DEFAULT_MODEL ")",
         .list = &run.paths},
        {"kernel", "NAME", "of the SVM", .choice = &kernel, .choices = kernels},
        {"rows", "LIST", "which to score", rows, .text = &rows},
        {"refit", NULL, "train each model's recipe afresh in each fold", .flag = &run.refit},
        corpus_labels_option(&run.labels.path),
        tier_option(&run.labels.tier),
        {"folds", "N", "when there are no standard sets", .number = &run.folds, .min = 2,
         .max = SFE_MAX_FOLDS},
        {"cost", "C", "the SVM's C (default: tuned without the test data)", .real = &cost},
        {"max-segments", "N", "learn from a sample of at most N",
         lasting_text("all, or %d for rbf", DEFAULT_RBF_SEGMENTS), .number = &max_segments,
         .min = 2, .max = INT_MAX},
        {"json", NULL, "print the report as JSON, with the confusion matrices", .flag = &json},
        {"confusion", "FILE", "write the first model's confusion matrix as CSV",
         .text = &run.confusion_path},
        {"save-classifier", "FILE", "write the first model's classifier, for classify",
         .text = &run.saved_path},
        stream_option("channel", &audio),
        stream_option("strict-rate", &audio),
        allow_commands_option(&run.allow_commands),
        jobs_option(&jobs),
        {0},
    };
    const syntax command = {
        .operands = "CORPUS",
        .max_operands = 1,
        .description =
            "Classify the phones of a labelled corpus from MFCCs, random weights, the model,\n"
            "and MFCCs plus the model, and print the accuracies.",
        .example = "sparsefeat eval TIMIT/ --model mine.safetensors --kernel rbf",
    };
    run.operands = parse_arguments(argc, argv, &command, options);
    choose_rows(run.wanted, rows);
    check_usage(&run);
    run.audio = options_from(&audio);
    run.config.cost = cost < 0 ? 0 : cost;
    run.config.kernel = (sfe_svm_kernel)kernel;
    run.config.max_segments = segment_limit(run.config.kernel, max_segments);
    run.config.parallel.threads = jobs;

    sfe_error error;
    const bool ok = evaluate(&run, &error);
    console_clear();
    if (ok && json) {
        json_dumpf(run.report, stdout, JSON_REAL_PRECISION(10));
        putchar('\n');
    } else if (ok) {
        report_print(run.report);
    }
    free_run(&run);
    return exit_status(ok, &error);
}
