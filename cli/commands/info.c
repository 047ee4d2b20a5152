#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "common/text.h"
#include "model/corpus/extract.h"
#include "model/corpus/npy.h"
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

static void print_model(const sfe_model *model) {
    const char *key;
    json_t *value;
    print_entry("id", model->id);
    for (size_t i = 0; i < model->layer_count; i++)
        printf("layer%-15zu%s, %zu inputs, %zu features\n", i, model->layers[i].kind->name,
               model->layers[i].inputs, model->layers[i].features);
    printf("%-20s%zu\n", "width", sfe_encoder_width(model, SFE_FORM_SPLIT));
    json_object_foreach(model->file.metadata, key, value) {
        if (strncmp(key, "layer", 5) != 0 && strcmp(key, "id") != 0)
            print_entry(key, json_string_value(value));
    }
    print_entry("kernel", model->kernel->name);
}

static bool count_corpus(const sfe_model *model, const sfe_corpus *corpus, sfe_sink sink,
                         sfe_error *error) {
    sfe_options options = sfe_options_defaults();
    options.form = SFE_FORM_SIGNED;
    const bool by_speaker = model->frontend.cmvn == SFE_CMVN_SPEAKER;
    sfe_cmvn_stats *speakers =
        by_speaker ? sfe_measure_speakers(model, &options, corpus, 1, &console, error) : NULL;
    bool ok = speakers || !by_speaker;
    for (size_t i = 0; ok && i < corpus->count; i++) {
        if (speakers)
            sfe_options_set_speaker(&options, &speakers[corpus->utterances[i].speaker_index],
                                    model->frontend.cepstra);
        ok = sfe_extract(model, &options, &corpus->utterances[i], sink, &console, error);
        sfe_monitor_progress(&console, "measuring", i + 1, corpus->count);
    }
    free(speakers);
    return ok;
}

static bool measure(const sfe_model *model, const char *data, bool allow_commands,
                    sfe_measures *measures, sfe_error *error) {
    sfe_feature_stats stats = {0};
    sfe_corpus corpus = {0};
    const bool counted =
        model->mfcc ? sfe_corpus_read(&corpus, data, allow_commands, error) &&
                          count_corpus(model, &corpus, sfe_feature_stats_sink(&stats), error)
                    : sfe_transform(model, SFE_FORM_SIGNED, data, sfe_feature_stats_sink(&stats),
                                    &console, error);
    const bool ok = counted && (sfe_feature_stats_measures(&stats, measures, error) ||
                                sfe_fail_at(error, "%s", data));
    sfe_corpus_free(&corpus);
    sfe_feature_stats_free(&stats);
    console_clear();
    return ok;
}

int info_command(int argc, char **argv) {
    const char *path = NULL, *data = NULL;
    bool allow_commands = false;
    const option options[] = {
        model_option(&path),
        {"data", "CORPUS",
         "measure sparsity, dispersal and effective rank on this\naudio, or on this .npy matrix",
         .text = &data},
        allow_commands_option(&allow_commands),
        {0},
    };
    const syntax command = {"[MODEL]",
                            0,
                            1,
                            "Check a model and describe it; by default the bundled one.",
                            "sparsefeat info mine.safetensors --data recordings/",
                            options};
    const char *operand = parse_arguments(argc, argv, &command)[0];
    sfe_error error;
    sfe_measures m = {0};
    sfe_model *model = sfe_model_load(operand ? operand : path, &error);
    const bool ok = model && (!data || measure(model, data, allow_commands, &m, &error));
    if (ok)
        print_model(model);
    if (ok && data)
        printf("%-20s%.4f\n%-20s%.4f\n%-20s%.4f\n%-20s%.1f\n", "population_sparsity",
               m.population_sparsity, "lifetime_sparsity", m.lifetime_sparsity, "dispersal",
               m.dispersal, "effective_rank", m.effective_rank);
    sfe_model_free(model);
    return exit_status(ok, &error);
}
