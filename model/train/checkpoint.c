#include "model/train/checkpoint.h"

#include "common/text.h"
#include "model/train/checkpoint_file.h"

#include <jansson.h>

bool sfe_checkpoint_write(const sfe_layer_trainer *trainer, sfe_error *error) {
    const sfe_matrix weights = trainer->weights;
    if (!trainer->recipe->checkpoint || trainer->data.parallel->rank != 0)
        return true;
    sfe_tensor_file file = {0};
    bool ok = false;
    if (!sfe_tensor_file_copy(&file, trainer->model, error))
        goto done;
    if (!sfe_tensor_file_set_number(&file, "finished_layers", trainer->layer, error))
        goto done;
    if (!sfe_tensor_file_add_rounded(&file, "weights", weights.rows, weights.columns,
                                     weights.values, error))
        goto done;
    if (!sfe_tensor_file_add_rounded(&file, "curve", SFE_VECTOR, sfe_trainer_iterations(trainer),
                                     sfe_buffer_data(&trainer->curve), error))
        goto done;
    ok = sfe_checkpoint_file_write(&file, trainer->recipe, trainer->fingerprint, error);
done:
    sfe_tensor_file_free(&file);
    return ok;
}

bool sfe_checkpoint_if_due(const sfe_layer_trainer *trainer, void *due_seconds, sfe_error *error) {
    if (!sfe_checkpoint_is_due(due_seconds))
        return true;
    return sfe_checkpoint_write(trainer, error);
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

bool sfe_checkpoint_read(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                         sfe_tensor_file *model, const char *fingerprint, size_t *layer,
                         sfe_error *error) {
    if (!sfe_checkpoint_file_read(checkpoint, recipe, model, fingerprint, error))
        return false;
    const char *text = sfe_tensor_file_get(checkpoint, "finished_layers");
    long finished;
    if (!sfe_parse_integer("finished_layers", text ? text : "", 0, SFE_MAX_LAYERS - 1, &finished,
                           error))
        return sfe_fail_at(error, "%s", recipe->checkpoint);
    *layer = (size_t)finished;
    return take_layers(checkpoint, model, error);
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
