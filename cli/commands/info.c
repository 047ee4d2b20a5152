#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "model/bundled/bundled.h"
#include "model/corpus/extraction.h"
#include "model/corpus/transform.h"
#include "model/eval/classifier.h"
#include "model/eval/feature_stats.h"

#include <jansson.h>
#include <string.h>

static void print_entry(const char *key, const char *value) {
    char line[300];
    snprintf(line, sizeof line, "%-19s %s", key, value);
    sfe_text_sanitise(line);
    puts(line);
}

static void print_names(const char *key, const char *const *names, size_t count) {
    printf("%-19s", key);
    for (size_t i = 0; i < count; i++) {
        char *name = lasting_text("%s", names[i]);
        sfe_text_sanitise(name);
        printf(" %s", name);
    }
    putchar('\n');
}

/* The other metadata is too long to read, or is shown in another form. */
static bool is_listed(const char *key) {
    return strncmp(key, "layer", 5) != 0 && strcmp(key, "id") != 0 && strcmp(key, "phones") != 0 &&
           !sfe_text_ends_with(key, "_curve");
}

static void print_model(const sfe_model *model) {
    const char *key;
    json_t *value;
    print_entry("id", model->id);
    for (size_t i = 0; i < model->layer_count; i++) {
        const sfe_layer *layer = &model->layers[i];
        printf("layer%-15zu%s, %zu inputs, %zu features", i, layer->kind->name, layer->inputs,
               layer->features);
        if (layer->delay)
            printf(", delay %zu", layer->delay);
        putchar('\n');
    }
    if (model->head.phones) {
        printf("%-20s%zu phones, of %d states each\n", "head", model->head.phones,
               SFE_PHONE_STATES);
        print_names("phones", model->head.names, model->head.phones);
    }
    printf("%-20s%zu\n", "width", sfe_encoder_width(model, SFE_FORM_SPLIT));
    json_object_foreach(model->file.metadata, key, value) {
        if (is_listed(key))
            print_entry(key, json_string_value(value));
    }
    print_entry("kernel", model->kernel->name);
}

typedef struct {
    const char *data[2]; /* its path, NULL-terminated */
    bool allow_commands;
    sfe_extraction extraction;
    sfe_corpus corpus;
    sfe_feature_stats stats;
} measurement;

static bool encode_data(measurement *m, sfe_error *error) {
    sfe_extraction *extraction = &m->extraction;
    const sfe_extract_sinks sinks = {.rows = sfe_feature_stats_sink(&m->stats)};
    if (!extraction->model->mfcc)
        return sfe_transform(extraction->model, SFE_FORM_SIGNED, m->data[0], sinks.rows, &console,
                             error);
    extraction->options.form = SFE_FORM_SIGNED;
    if (!read_corpus(&m->corpus, (char **)m->data, m->allow_commands, &extraction->options, error))
        return false;
    if (!sfe_extraction_measure(extraction, &m->corpus, NULL, 1, error))
        return false;
    for (size_t i = 0; i < m->corpus.count; i++) {
        const bool ok = sfe_extraction_run(extraction, &m->corpus.utterances[i], sinks, error);
        if (!ok && !sfe_monitor_skip(&console, error))
            return false;
        sfe_monitor_progress(&console, "measuring", i + 1, m->corpus.count);
    }
    return true;
}

static bool measure_and_print(measurement *m, sfe_error *error) {
    sfe_measures found;
    if (!encode_data(m, error))
        return false;
    if (!sfe_feature_stats_measures(&m->stats, &found, error))
        return sfe_fail_at(error, "%s", m->data[0]);
    console_clear();
    print_model(m->extraction.model);
    printf("%-20s%.4f\n%-20s%.4f\n%-20s%.4f\n%-20s%.1f\n", "population_sparsity",
           found.population_sparsity, "lifetime_sparsity", found.lifetime_sparsity, "dispersal",
           found.dispersal, "effective_rank", found.effective_rank);
    return true;
}

/* Returns false unless the file is a valid classifier. */
static bool print_classifier(const char *path) {
    sfe_classifier classifier = {0};
    const bool is_one = path && sfe_is_regular_file(path) &&
                        sfe_classifier_read(&classifier, path, &(sfe_error){0});
    if (is_one) {
        print_entry("format", "sparsefeat classifier");
        print_entry("model_id", classifier.model_id);
        print_entry("kernel", classifier.support ? "rbf" : "linear");
        printf("%-20s%zu\n%-20s%zu\n", "width", classifier.width, "classes",
               classifier.class_count);
        print_names("scored as", classifier.names, classifier.class_count);
    }
    sfe_classifier_free(&classifier);
    return is_one;
}

int info_command(int argc, char **argv) {
    measurement m = {.extraction = {.options = sfe_options_defaults(), .monitor = &console}};
    const char *path = NULL;
    const option options[] = {
        model_option(&path),
        {"data", "CORPUS",
         "measure sparsity, dispersal and effective rank on this audio, or on this .npy matrix",
         .text = &m.data[0]},
        allow_commands_option(&m.allow_commands),
        {0},
    };
    const syntax command = {
        .operands = "[MODEL]",
        .max_operands = 1,
        .description =
            "Check a model or a classifier, and describe it; by default " SFE_DEFAULT_MODEL ".",
        .example = "sparsefeat info mine.safetensors --data recordings/",
    };
    const char *operand = parse_arguments(argc, argv, &command, options)[0];
    path = operand ? operand : path;
    sfe_error error;
    sfe_model *model = sfe_model_load(path, &error);
    if (!model)
        return exit_status(!m.data[0] && print_classifier(path), &error);
    m.extraction.model = model;
    const bool ok = !m.data[0] || measure_and_print(&m, &error);
    if (!m.data[0])
        print_model(model);
    sfe_arena_free(&m.stats.arena);
    sfe_extraction_free(&m.extraction);
    sfe_corpus_free(&m.corpus);
    sfe_model_free(model);
    return exit_status(ok, &error);
}
