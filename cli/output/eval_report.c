#include "cli/output/eval_report.h"

#include "cli/json_members.h"
#include "cli/output/format.h"
#include "cli/output/guard.h"

#include <string.h>

/* Counts the speakers, utterances and segments that have one of the roles. */
static json_t *count_set(const sfe_split *split, unsigned roles) {
    const sfe_dataset *dataset = &split->dataset;
    json_t *speakers = json_object();
    json_int_t utterances = 0, segments = 0;
    for (size_t i = 0; i < dataset->corpus.count; i++) {
        if (!(sfe_split_role(split, 0, i) & roles))
            continue;
        json_object_set_new_nocheck(speakers, dataset->corpus.utterances[i].speaker, json_true());
        utterances++;
        segments += (json_int_t)dataset->labels[i].count;
    }
    const json_int_t speaker_count = (json_int_t)json_object_size(speakers);
    json_decref(speakers);
    return json_pack("{s:I, s:I, s:I}", "speakers", speaker_count, "utterances", utterances,
                     "segments", segments);
}

json_t *report_begin(const sfe_eval_config *config) {
    static const char *const splits[] = {"standard", "speaker", "utterance"};
    const sfe_split *split = config->split;
    const sfe_dataset *dataset = &split->dataset;
    json_t *sets = split->kind == SFE_SPLIT_STANDARD
                       ? json_pack("{s:o, s:o, s:o}", "train", count_set(split, SFE_ROLE_TRAIN),
                                   "dev", count_set(split, SFE_ROLE_DEV), "core_test",
                                   count_set(split, SFE_ROLE_TEST))
                       : json_pack("{s:o}", "all", count_set(split, ~0U));
    json_t *classes = json_array();
    for (size_t c = 0; c < dataset->scored.count; c++)
        json_array_append_new(classes, json_string(dataset->scored.names[c]));
    const bool samples = config->max_segments < sfe_dataset_rows(dataset);
    return json_pack("{s:b, s:s, s:I, s:o, s:I, s:I, s:b, s:I, s:o, s:s, s:b, s:o, s:[]}",
                     "speakers_are_folders", dataset->corpus.has_folder_speakers, "split",
                     splits[split->kind], "folds", (json_int_t)split->folds, "sets", sets,
                     "sa_utterances_dropped", (json_int_t)split->dropped_sa,
                     "unlabelled_utterances", (json_int_t)dataset->unlabelled, "timit_folding",
                     dataset->folds_phones, "trained_classes", (json_int_t)dataset->trained.count,
                     "classes", classes, "kernel", config->kernel == SFE_SVM_RBF ? "rbf" : "linear",
                     "c_tuned", config->cost == 0, "max_segments",
                     samples ? json_integer((json_int_t)config->max_segments) : json_null(),
                     "rows");
}

static json_t *describe_head(sfe_recognition_score head) {
    if (head.frames == 0 || head.phones == 0)
        return json_null();
    return json_pack("{s:I, s:f, s:I, s:f}", "frames", (json_int_t)head.frames, "frame_accuracy",
                     (double)head.frames_right / (double)head.frames, "phones",
                     (json_int_t)head.phones, "phone_error_rate",
                     (double)head.phone_errors / (double)head.phones);
}

bool report_add(json_t *report, const char *name, const char *model_id, const char *fitted,
                const sfe_score *score, sfe_error *error) {
    const size_t classes = json_array_size(json_object_get(report, "classes"));
    json_t *costs = json_array(), *confusion = json_array();
    for (long long fold = 0; fold < count_of(report, "folds"); fold++)
        json_array_append_new(costs, json_real(score->costs[fold]));
    for (size_t truth = 0; truth < classes; truth++) {
        json_t *counts = json_array();
        for (size_t guess = 0; guess < classes; guess++)
            json_array_append_new(counts, json_integer(score->confusion[truth][guess]));
        json_array_append_new(confusion, counts);
    }
    double low, high;
    sfe_score_interval(score, &low, &high);
    json_t *row =
        json_pack("{s:s, s:s?, s:s?, s:I, s:I, s:I, s:f, s:[f, f], s:o, s:o, s:o}", "name", name,
                  "model_id", model_id, "fitted", fitted, "width", (json_int_t)score->width,
                  "right", (json_int_t)score->right, "total", (json_int_t)score->total, "accuracy",
                  (double)score->right / (double)score->total, "interval", low, high, "c", costs,
                  "confusion", confusion, "head", describe_head(score->head));
    if (json_array_append_new(json_object_get(report, "rows"), row) != 0)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: cannot be reported: out of memory, or the name is not UTF-8", name);
    return true;
}

static void print_policy(const json_t *report) {
    const char *name, *split = text_of(report, "split");
    const json_t *set;
    json_object_foreach(json_object_get(report, "sets"), name, set) {
        printf("%-12s%lld speakers, %lld utterances, %lld segments\n", name,
               count_of(set, "speakers"), count_of(set, "utterances"), count_of(set, "segments"));
    }
    const json_int_t dropped = count_of(report, "sa_utterances_dropped");
    const json_int_t unlabelled = count_of(report, "unlabelled_utterances");
    if (dropped || unlabelled)
        printf("%-12s%lld SA sentences, %lld recordings without labels\n", "left out", dropped,
               unlabelled);
    printf("%-12s%lld classes trained, %zu scored; %s\n", "labels",
           count_of(report, "trained_classes"), json_array_size(json_object_get(report, "classes")),
           flag_of(report, "timit_folding") ? "TIMIT's folding, q dropped, all silences kept"
                                            : "as labelled");
    const bool is_standard = strcmp(split, "standard") == 0;
    const bool is_by_folder =
        strcmp(split, "speaker") == 0 && flag_of(report, "speakers_are_folders");
    if (is_standard)
        printf("%-12sTIMIT's standard sets; the accuracy is on the core test\n", "split");
    else
        printf("%-12s%lld folds by %s%s; each segment is tested once\n", "split",
               count_of(report, "folds"), split,
               is_by_folder ? ", taking each folder of recordings for one" : "");
    const char *tuning = is_standard ? "tuned on dev" : "tuned within each training fold";
    printf("%-12s%s SVM, one against one; C %s", "classifier", text_of(report, "kernel"),
           flag_of(report, "c_tuned") ? tuning : "as given");
    if (count_of(report, "max_segments"))
        printf("; learns from at most %lld segments", count_of(report, "max_segments"));
    printf("\n\n");
}

static const char *shown_name(const json_t *row, char text[64]) {
    snprintf(text, 64, "%s", text_of(row, "name"));
    sfe_text_sanitise(text);
    return text;
}

void report_print(const json_t *report) {
    const json_t *rows = json_object_get(report, "rows");
    char name[64];
    print_policy(report);
    printf("%-32s %5s %9s %13s  %s\n", "features", "width", "accuracy", "95% interval",
           "the SVM's C in each fold");
    FOR_EACH_ITEM(rows, i, row) {
        const json_t *interval = json_object_get(row, "interval");
        printf("%-32s %5lld %8.1f%% %6.1f - %4.1f ", shown_name(row, name), count_of(row, "width"),
               percent_of(row, "accuracy"), 100 * json_real_value(json_array_get(interval, 0)),
               100 * json_real_value(json_array_get(interval, 1)));
        FOR_EACH_ITEM(json_object_get(row, "c"), fold, cost)
            printf(" %.2g", json_real_value(cost));
        putchar('\n');
    }
    putchar('\n');
    FOR_EACH_ITEM(rows, i, row) {
        const json_t *head = json_object_get(row, "head");
        if (json_is_object(head))
            printf(
                "%s: its own head gets %.1f%% of frames right, with a phone error rate of %.1f%%\n",
                shown_name(row, name), percent_of(head, "frame_accuracy"),
                percent_of(head, "phone_error_rate"));
        if (*text_of(row, "fitted"))
            printf("%s: %s\n", shown_name(row, name), text_of(row, "fitted"));
    }
}

/* A line's first cell is `name`, and the others are strings or counts. */
static bool append_line(sfe_buffer *csv, const char *name, const json_t *cells, sfe_error *error) {
    if (!append_csv_cell(csv, name, ",", error))
        return false;
    FOR_EACH_ITEM(cells, i, cell) {
        char count[24];
        snprintf(count, sizeof count, "%lld", json_integer_value(cell));
        const char *text = json_is_string(cell) ? json_string_value(cell) : count;
        if (!append_csv_cell(csv, text, i + 1 < json_array_size(cells) ? "," : "\n", error))
            return false;
    }
    return true;
}

bool report_write_confusion(const json_t *report, sfe_output *output, sfe_error *error) {
    const json_t *classes = json_object_get(report, "classes"),
                 *rows = json_object_get(report, "rows");
    const json_t *counts =
        json_object_get(json_array_get(rows, json_array_size(rows) - 1), "confusion");
    sfe_buffer csv = {0};
    bool ok = append_line(&csv, "true/guessed", classes, error);
    for (size_t i = 0; ok && i < json_array_size(classes); i++)
        ok = append_line(&csv, json_string_value(json_array_get(classes, i)),
                         json_array_get(counts, i), error);
    if (ok)
        ok = sfe_output_write(output, sfe_buffer_data(&csv), sfe_buffer_size(&csv), error);
    sfe_buffer_free(&csv);
    return ok ? guard_commit(output, error) : false;
}
