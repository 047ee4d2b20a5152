#include "model/train/checkpoint.h"

#include "common/text.h"

#include <jansson.h>
#include <time.h>

enum { FORMAT_VERSION = 1, SECONDS_APART = 15 };
static const char format_name[] = "sparsefeat checkpoint";

bool sfe_checkpoint_write(const sfe_layer_trainer *trainer, sfe_error *error) {
    const sfe_matrix weights = trainer->weights;
    if (!trainer->recipe->checkpoint || trainer->data.parallel->rank != 0)
        return true;
    sfe_tensor_file file = {0};
    sfe_output output = {0};
    bool ok = false;
    if (!sfe_tensor_file_copy(&file, trainer->model, error))
        goto done;
    if (!sfe_tensor_file_set_format(&file, format_name, FORMAT_VERSION, error))
        goto done;
    if (!sfe_tensor_file_set_number(&file, "finished_layers", trainer->layer, error))
        goto done;
    if (!sfe_tensor_file_add_rounded(&file, "weights", weights.rows, weights.columns,
                                     weights.values, error))
        goto done;
    if (!sfe_tensor_file_add_rounded(&file, "curve", SFE_VECTOR, sfe_trainer_iterations(trainer),
                                     sfe_buffer_data(&trainer->curve), error))
        goto done;
    if (!sfe_output_open(&output, trainer->recipe->checkpoint, error))
        goto done;
    ok = sfe_tensor_file_write(&file, &output, error);
done:
    sfe_output_discard(&output);
    sfe_tensor_file_free(&file);
    return ok;
}

bool sfe_checkpoint_if_due(const sfe_layer_trainer *trainer, void *due_seconds, sfe_error *error) {
    double *due = due_seconds;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if ((double)now.tv_sec < *due)
        return true;
    *due = (double)now.tv_sec + SECONDS_APART;
    return sfe_checkpoint_write(trainer, error);
}

static bool check_same_run(const sfe_tensor_file *checkpoint, const sfe_tensor_file *model,
                           sfe_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(model->metadata, key, value) {
        const char *then = sfe_tensor_file_get(checkpoint, key), *now = json_string_value(value);
        const bool may_differ = strncmp(key, "format", 6) == 0 || strcmp(key, "iterations") == 0 ||
                                strcmp(key, "drift") == 0;
        if (!may_differ && (!then || strcmp(then, now) != 0))
            return sfe_fail(error, SFE_E_MODEL, "from another run: its %s was %s, not %s", key,
                            then ? then : "unset", now);
    }
    return true;
}

/* A learner's settings that are zero may be absent from either side. */
static bool check_same_learner(const sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                               sfe_error *error) {
    for (const sfe_setting *s = recipe->learner->settings; s && s->name; s++) {
        char now[SFE_SETTING_SIZE];
        const char *then = sfe_tensor_file_get(checkpoint, s->name);
        if (then && strcmp(then, sfe_setting_format(s, recipe->learner_settings, now)) != 0)
            return sfe_fail(error, SFE_E_MODEL, "from another run: its %s was %s, not %s", s->name,
                            then, now);
    }
    return true;
}

static bool take_layers(const sfe_tensor_file *checkpoint, sfe_tensor_file *model,
                        sfe_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(checkpoint->metadata, key, value) {
        if (strncmp(key, "layer", 5) == 0 &&
            !sfe_tensor_file_set(model, key, json_string_value(value), error))
            return false;
    }
    for (size_t i = 0; i < checkpoint->count; i++)
        if (strncmp(checkpoint->tensors[i].name, "layer", 5) == 0 &&
            !sfe_tensor_file_add_copy(model, &checkpoint->tensors[i], error))
            return false;
    return true;
}

static bool interpret(const sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                      sfe_tensor_file *model, size_t *layer, sfe_error *error) {
    const char *text = sfe_tensor_file_get(checkpoint, "finished_layers");
    long finished;
    if (!sfe_tensor_file_check_format(checkpoint, format_name, FORMAT_VERSION, error))
        return false;
    if (!sfe_parse_integer("finished_layers", text ? text : "", 0, SFE_MAX_LAYERS - 1, &finished,
                           error))
        return false;
    *layer = (size_t)finished;
    if (!check_same_run(checkpoint, model, error))
        return false;
    if (!check_same_learner(checkpoint, recipe, error))
        return false;
    return take_layers(checkpoint, model, error);
}

bool sfe_checkpoint_read(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                         sfe_tensor_file *model, size_t *layer, sfe_error *error) {
    if (!sfe_tensor_file_read(checkpoint, recipe->checkpoint, error))
        return false;
    if (!interpret(checkpoint, recipe, model, layer, error))
        return sfe_fail_at(error, "%s", recipe->checkpoint);
    return true;
}

bool sfe_checkpoint_restore(const sfe_tensor_file *checkpoint, sfe_layer_trainer *trainer,
                            sfe_error *error) {
    const sfe_tensor *weights = sfe_tensor_file_find(checkpoint, "weights", trainer->weights.rows,
                                                     trainer->weights.columns, error);
    const sfe_tensor *curve =
        weights ? sfe_tensor_file_find(checkpoint, "curve", SFE_VECTOR, SFE_ANY, error) : NULL;
    if (!curve)
        return sfe_fail_at(error, "%s", trainer->recipe->checkpoint);
    for (size_t i = 0; i < sfe_matrix_size(trainer->weights); i++)
        trainer->weights.values[i] = weights->values[i];
    for (size_t i = 0; i < curve->columns; i++)
        if (!sfe_buffer_append(&trainer->curve, &(double){curve->values[i]}, sizeof(double), error))
            return false;
    return true;
}
