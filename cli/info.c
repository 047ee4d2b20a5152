#include "cli/commands.h"
#include "cli/common.h"
#include "cli/console.h"
#include "dsp/text.h"

static void print_note(const sfe_model *model, const char *key) {
    const char *value = sfe_archive_get(&model->archive, key);
    char text[200];
    if (!value)
        return;
    snprintf(text, sizeof text, "%s", value);
    sfe_text_disarm(text);
    printf("%-20s%s\n", key, text);
}

static void print_model(const sfe_model *model) {
    static const char *const notes[] = {"method", "seed", "examples", "iterations", "stop_reason"};
    print_note(model, "id");
    print_note(model, "format_version");
    for (size_t i = 0; model->mfcc && i < SFE_FRONTEND_SETTINGS; i++)
        print_note(model, sfe_frontend_name(i));
    for (size_t i = 0; i < model->layer_count; i++)
        printf("layer%-15zu%s, %zu inputs, %zu features\n", i, model->layers[i].kind->name,
               model->layers[i].inputs, model->layers[i].features);
    printf("%-20s%zu\n", "width", sfe_encoder_width(model, SFE_FORM_SPLIT));
    for (size_t i = 0; i < SFE_COUNT(notes); i++)
        print_note(model, notes[i]);
    printf("%-20s%s\n", "kernel", model->kernel->name);
}

int info_command(int argc, char **argv) {
    const char *path = NULL;
    const option options[] = {model_option(&path), {0}};
    const syntax command = {"[MODEL]",
                            0,
                            1,
                            "Check a model and describe it; by default the bundled one.",
                            "sparsefeat info mine.safetensors",
                            options};
    const char *operand = parse_arguments(argc, argv, &command)[0];
    sfe_error error;
    sfe_model *model = sfe_model_load(operand ? operand : path, &error);
    const bool ok = model != NULL;
    if (ok)
        print_model(model);
    sfe_model_free(model);
    return conclude(ok, &error);
}
