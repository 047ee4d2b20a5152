#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "common/text.h"
#include "model/corpus/corpus_file.h"
#include "model/corpus/extraction.h"
#include "model/corpus/transform.h"
#include "model/eval/classifier.h"
#include "model/eval/feature_stats.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static void print_entry(const char *key, const char *value) {
    char line[300];
    snprintf(line, sizeof line, "%-19s %s", key, value);
    sfe_text_sanitise(line);
    puts(line);
}

static void print_head(const sfe_head *head) {
    char names[SFE_MAX_PHONES * (SFE_MAX_PHONE_BYTES + 1) + 1] = "";
    for (size_t p = 0; p < head->phones; p++)
        sfe_text_append(names, sizeof names, " %s", head->names[p]);
    sfe_text_sanitise(names);
    printf("%-20s%zu phones, of %d states each\n", "head", head->phones, SFE_PHONE_STATES);
    printf("%-19s%s\n", "phones", names);
}

static bool is_listed(const char *key) {
    return strncmp(key, "layer", 5) != 0 && strcmp(key, "id") != 0 && strcmp(key, "phones") != 0 &&
           !sfe_text_ends_with(key, "_curve");
}

static void print_model(const sfe_model *model) {
    const char *key;
    json_t *value;
    print_entry("id", model->id);
    for (size_t i = 0; i < model->layer_count; i++)
        printf("layer%-15zu%s, %zu inputs, %zu features\n", i, model->layers[i].kind->name,
               model->layers[i].inputs, model->layers[i].features);
    if (model->head.phones)
        print_head(&model->head);
    printf("%-20s%zu\n", "width", sfe_encoder_width(model, SFE_FORM_SPLIT));
    json_object_foreach(model->file.metadata, key, value) {
        if (is_listed(key))
            print_entry(key, json_string_value(value));
    }
    print_entry("kernel", model->kernel->name);
}

static bool encode_corpus(const sfe_model *model, const char *path, bool allow_commands,
                          sfe_sink sink, sfe_error *error) {
    sfe_extraction extraction = {
        .model = model, .options = sfe_options_defaults(), .monitor = &console};
    extraction.options.form = SFE_FORM_SIGNED;
    sfe_corpus corpus = {0};
    bool ok = false;
    if (!read_corpus(&corpus, (char *[]){(char *)path, NULL}, allow_commands, &extraction.options,
                     error))
        goto done;
    if (!sfe_extraction_measure(&extraction, &corpus, 1, error))
        goto done;
    for (size_t i = 0; i < corpus.count; i++) {
        if (!sfe_extraction_run(&extraction, &corpus.utterances[i], NULL, sink, error) &&
            !sfe_monitor_skip(&console, error))
            goto done;
        sfe_monitor_progress(&console, "measuring", i + 1, corpus.count);
    }
    ok = true;
done:
    sfe_extraction_free(&extraction);
    sfe_corpus_free(&corpus);
    return ok;
}

static bool measure(const sfe_model *model, const char *data, bool allow_commands,
                    sfe_measures *measures, sfe_error *error) {
    sfe_feature_stats stats = {0};
    const sfe_sink sink = sfe_feature_stats_sink(&stats);
    bool ok = false;
    if (model->mfcc && !encode_corpus(model, data, allow_commands, sink, error))
        goto done;
    if (!model->mfcc && !sfe_transform(model, SFE_FORM_SIGNED, data, sink, &console, error))
        goto done;
    ok = sfe_feature_stats_measures(&stats, measures, error);
    if (!ok)
        sfe_error_locate(error, "%s", data);
done:
    sfe_feature_stats_free(&stats);
    console_clear();
    return ok;
}

/* False if the file is no sound classifier. */
static bool print_classifier(const char *path) {
    sfe_classifier classifier = {0};
    const bool is_one = path && sfe_is_regular_file(path) &&
                        sfe_classifier_read(&classifier, path, &(sfe_error){0});
    if (is_one) {
        char names[SFE_MAX_CLASSES * 16] = "";
        for (size_t c = 0; c < classifier.class_count; c++)
            sfe_text_append(names, sizeof names, " %s", classifier.names[c]);
        sfe_text_sanitise(names);
        print_entry("format", "sparsefeat classifier");
        print_entry("model_id", classifier.model_id);
        print_entry("kernel", classifier.support ? "rbf" : "linear");
        printf("%-20s%zu\n%-20s%zu\n%-19s%s\n", "width", classifier.width, "classes",
               classifier.class_count, "scored as", names);
    }
    sfe_classifier_free(&classifier);
    return is_one;
}

int info_command(int argc, char **argv) {
    const char *path = NULL, *data = NULL;
    bool allow_commands = false;
    const option options[] = {
        model_option(&path),
        {"data", "CORPUS",
         "measure sparsity, dispersal and effective rank on this audio, or on this .npy matrix",
         .text = &data},
        allow_commands_option(&allow_commands),
        {0},
    };
    const syntax command = {
        .operands = "[MODEL]",
        .max_operands = 1,
        .description = "Check a model or a classifier, and describe it; by default speech-1.",
        .example = "sparsefeat info mine.safetensors --data recordings/",
        .options = options,
    };
    const char *operand = parse_arguments(argc, argv, &command)[0];
    sfe_error error;
    sfe_measures m = {0};
    sfe_model *model = sfe_model_load(operand ? operand : path, &error);
    if (!model)
        return exit_status(!data && print_classifier(operand ? operand : path), &error);
    const bool ok = data ? measure(model, data, allow_commands, &m, &error) : true;
    if (ok)
        print_model(model);
    if (ok && data)
        printf("%-20s%.4f\n%-20s%.4f\n%-20s%.4f\n%-20s%.1f\n", "population_sparsity",
               m.population_sparsity, "lifetime_sparsity", m.lifetime_sparsity, "dispersal",
               m.dispersal, "effective_rank", m.effective_rank);
    sfe_model_free(model);
    return exit_status(ok, &error);
}
