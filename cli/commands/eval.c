#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/output/eval_report.h"
#include "cli/shared_options.h"
#include "common/parallel.h"
#include "common/text.h"
#include "model/corpus/timit.h"
#include "model/train/layer_trainer.h"

#include <limits.h>
#include <stdlib.h>

enum { MFCC, RANDOM, MODEL, BOTH, ROW_KINDS };
enum { DEFAULT_RBF_SEGMENTS = 10000, MAX_RBF_SEGMENTS = 40000 };

typedef struct {
    string_list paths; /* of the models */
    bool wanted[ROW_KINDS], refit;
    sfe_options audio;
    sfe_eval_config config;
    sfe_model *models[MAX_LIST];
    sfe_output confusion, saved;
    json_t *report;
} eval_run;

static const char *fitted_on(const eval_run *s, int kind, const sfe_model *model) {
    const sfe_split split = s->config.dataset->split;
    const char *corpus = sfe_tensor_file_get(&model->file, "corpus");
    if (kind == RANDOM || (kind == MODEL && s->refit))
        return split == SFE_SPLIT_BY_UTTERANCE ? "fitted without the test utterances"
                                               : "fitted without the test speakers";
    if (kind == MFCC || (kind == BOTH && s->wanted[MODEL]))
        return NULL;
    if (split == SFE_SPLIT_STANDARD && corpus && strcmp(corpus, SFE_TIMIT_TRAIN_CHOICE) == 0)
        return "trained on TIMIT's TRAIN, so without the test speakers";
    return s->refit ? "fitted without the test data"
                    : "trained beforehand, not known to be without the test speakers; --refit "
                      "makes sure";
}

static bool choose_features(const eval_run *s, int kind, sfe_feature_set *feature_set,
                            sfe_recipe *recipe, sfe_error *error) {
    static const char *const stages[] = {"stage=deltas", "stage=features", "stage=features",
                                         "stage=deltas,features"};
    if (kind == RANDOM || (s->refit && kind != MFCC)) {
        if (!sfe_recipe_of(recipe, feature_set->model, error))
            return false;
        if (kind == RANDOM)
            sfe_recipe_switch(recipe, &sfe_random_filters);
        recipe->audio = s->audio;
        feature_set->refit = recipe;
    }
    return sfe_options_set(&feature_set->options, stages[kind], error);
}

/* The confusion matrix and the saved classifier are those of the first model's own row. */
static bool add_row(eval_run *s, int kind, size_t index, sfe_error *error) {
    static const char *const tasks[] = {"MFCC", "random weights", "model", "MFCC + model"};
    const sfe_model *model = s->models[index];
    const bool is_main = kind == MODEL && index == 0, saves = is_main && s->saved.file;
    char name[300];
    snprintf(name, sizeof name, "%s%s", kind == BOTH ? "MFCC + " : "",
             kind < MODEL     ? tasks[kind]
             : s->paths.count ? s->paths.items[index]
                              : "bundled model");
    sfe_feature_set feature_set = {tasks[kind], s->audio, model, NULL};
    sfe_recipe recipe;
    sfe_classifier classifier = {0};
    sfe_score *score = sfe_allocated(calloc(1, sizeof *score), error);
    const size_t row = json_array_size(json_object_get(s->report, "rows"));
    const bool ok =
        score && choose_features(s, kind, &feature_set, &recipe, error) &&
        sfe_evaluate(&s->config, &feature_set, score, saves ? &classifier : NULL, error) &&
        report_add(s->report, name, kind == MFCC || feature_set.refit ? NULL : model->id,
                   fitted_on(s, kind, model), score, error) &&
        (!is_main || !s->confusion.file ||
         report_write_confusion(s->report, row, &s->confusion, error)) &&
        (!saves ||
         sfe_classifier_write(&classifier, s->config.dataset, model->id, &s->saved, error));
    sfe_classifier_free(&classifier);
    free(score);
    return ok;
}

static bool load_models(eval_run *s, sfe_error *error) {
    for (size_t i = 0; i == 0 || i < s->paths.count; i++) {
        s->models[i] = sfe_model_load(s->paths.items[i], error);
        if (!s->models[i])
            return false;
        if (!s->models[i]->mfcc)
            return sfe_fail(error, SFE_E_MODEL, "%s: the model takes rows of a matrix, not audio",
                            s->paths.items[i]);
    }
    return true;
}

/* Does nothing if `path` is NULL. */
static bool open_output(const eval_run *s, const sfe_corpus *corpus, const char *input,
                        const char *path, sfe_output *output, sfe_error *error) {
    if (!path)
        return true;
    const sfe_dataset *dataset = s->config.dataset;
    bool is_input = false;
    for (size_t i = 0; i < s->paths.count; i++)
        is_input |= sfe_is_same_file(s->paths.items[i], path);
    for (size_t i = 0; i < dataset->corpus.count; i++)
        is_input |= sfe_is_same_file(dataset->labels[i].path, path);
    if (is_input)
        return sfe_fail(error, SFE_E_OPTION, "%s is both an input and the output", path);
    return sfe_corpus_protect(corpus, input, path, error) && sfe_output_open(output, path, error);
}

static bool add_rows(eval_run *s, sfe_error *error) {
    s->report = sfe_allocated(report_begin(&s->config), error);
    bool ok = s->report != NULL;
    for (int kind = 0; kind < ROW_KINDS; kind++)
        for (size_t i = 0;
             ok && s->wanted[kind] && (i == 0 || (kind == MODEL && i < s->paths.count)); i++)
            ok = add_row(s, kind, i, error);
    return ok;
}

static void choose_rows(bool *wanted, const char *list) {
    static const char *const names[] = {"mfcc", "random", "model", "both", NULL};
    for (char name[SFE_ITEM_SIZE]; sfe_text_next_item(&list, name);) {
        sfe_error error;
        const int kind = sfe_text_choice("row", name, names, &error);
        if (kind < 0)
            usage_error("%s", error.text);
        wanted[kind] = true;
    }
}

static size_t segment_limit(sfe_svm_kernel kernel, long asked) {
    if (kernel == SFE_SVM_RBF && asked > MAX_RBF_SEGMENTS)
        usage_error("the RBF kernel takes 16 bytes for each two segments; its limit is %d",
                    MAX_RBF_SEGMENTS);
    return asked ? (size_t)asked : kernel == SFE_SVM_RBF ? DEFAULT_RBF_SEGMENTS : SIZE_MAX;
}

int eval_command(int argc, char **argv) {
    static const char *const kernels[] = {"linear", "rbf", NULL};
    eval_run s = {.config.parallel = {.ranks = 1, .monitor = console}};
    string_list audio = {0};
    const char *labels = NULL, *rows = "mfcc,random,model,both", *confusion = NULL, *saved = NULL;
    long folds = 5, max_segments = 0, jobs = (long)sfe_core_count();
    int kernel = SFE_SVM_LINEAR;
    bool json = false, allow_commands = false;
    const option options[] = {
        {"model", "FILE", "a model to score; repeat it for several (default: the bundled one)",
         .list = &s.paths},
        {"kernel", "NAME", "of the SVM: linear (the default) or rbf", .choice = &kernel,
         .choices = kernels},
        {"rows", "LIST", "which of mfcc,random,model,both to score (default: all)", .text = &rows},
        {"refit", NULL, "train each model's recipe afresh in each fold", .flag = &s.refit},
        {"labels", "FOLDER", "where the labels are (default: beside the audio)", .text = &labels},
        {"folds", "N", "when there are no standard sets (default: 5)", .number = &folds, .min = 2,
         .max = SFE_MAX_FOLDS},
        {"cost", "C", "the SVM's C (default: tuned without the test data)", .real = &s.config.cost},
        {"max-segments", "N", "learn from a sample of at most N (default: all, or\n10000 for rbf)",
         .number = &max_segments, .min = 2, .max = INT_MAX},
        {"json", NULL, "print the report as JSON, with the confusion matrices", .flag = &json},
        {"confusion", "FILE", "write the first model's confusion matrix as CSV",
         .text = &confusion},
        {"save-classifier", "FILE", "write the first model's classifier, for classify",
         .text = &saved},
        channel_option(&audio),
        strict_rate_option(&audio),
        allow_commands_option(&allow_commands),
        {"jobs", "N", "threads, which change no result (default: all cores)", .letter = 'j',
         .number = &jobs, .min = 1, .max = SFE_MAX_THREADS},
        {0},
    };
    const syntax command = {
        "CORPUS",
        1,
        1,
        "Classify the phones of a labelled corpus from MFCCs, random weights, the model,\n"
        "and MFCCs plus the model, and print the accuracies.",
        "sparsefeat eval TIMIT/ --model mine.safetensors --kernel rbf",
        options};
    const char *input = parse_arguments(argc, argv, &command)[0];
    choose_rows(s.wanted, rows);
    if ((confusion || saved) && !s.wanted[MODEL])
        usage_error("--confusion and --save-classifier need the model among --rows");
    if (saved && s.refit)
        usage_error(
            "--save-classifier needs one model to pin, and --refit makes one for each fold");
    if (labels && !is_folder(labels))
        usage_error("--labels must be a folder, and %s is not", labels);
    if (confusion && saved && sfe_is_same_file(confusion, saved))
        usage_error("--confusion and --save-classifier name the same file");
    sfe_corpus corpus = {0};
    sfe_dataset dataset = {0};
    s.audio = options_from(&audio);
    s.config.dataset = &dataset;
    s.config.kernel = (sfe_svm_kernel)kernel;
    s.config.max_segments = segment_limit(s.config.kernel, max_segments);
    s.config.parallel.threads = (size_t)jobs;

    sfe_error error;
    const bool ok =
        load_models(&s, &error) && sfe_corpus_read(&corpus, input, allow_commands, &error) &&
        (sfe_dataset_read(&dataset, &corpus, labels, (size_t)folds, &error) ||
         sfe_fail_at(&error, "%s", input)) &&
        open_output(&s, &corpus, input, confusion, &s.confusion, &error) &&
        open_output(&s, &corpus, input, saved, &s.saved, &error) && add_rows(&s, &error);
    console_clear();
    if (ok && json && json_dumpf(s.report, stdout, JSON_REAL_PRECISION(10)) == 0)
        putchar('\n');
    else if (ok)
        report_print(s.report);
    json_decref(s.report);
    sfe_output_discard(&s.confusion);
    sfe_output_discard(&s.saved);
    sfe_dataset_free(&dataset);
    sfe_corpus_free(&corpus);
    for (size_t i = 0; i < MAX_LIST; i++)
        sfe_model_free(s.models[i]);
    return exit_status(ok, &error);
}
