#include "model/train/checkpoint.h"

#include "common/text.h"

#include <jansson.h>
#include <time.h>

enum { FORMAT_VERSION = 1, SECONDS_APART = 15 };
static const char format_name[] = "sparsefeat checkpoint";

bool sfe_checkpoint_write(const sfe_lesson *lesson, sfe_error *error) {
    const sfe_matrix weights = lesson->weights;
    if (!lesson->recipe->checkpoint || lesson->data.crew->rank != 0)
        return true;
    sfe_archive archive = {0};
    sfe_output output = {0};
    const bool ok =
        sfe_archive_copy(&archive, lesson->model, error) &&
        sfe_archive_set(&archive, "format", format_name, error) &&
        sfe_archive_set_number(&archive, "format_version", FORMAT_VERSION, error) &&
        sfe_archive_set_number(&archive, "finished_layers", lesson->layer, error) &&
        sfe_archive_add_rounded(&archive, "weights", weights.rows, weights.columns, weights.values,
                                error) &&
        sfe_archive_add_rounded(&archive, "curve", SFE_VECTOR, sfe_lesson_iterations(lesson),
                                sfe_buffer_data(&lesson->curve), error) &&
        sfe_output_open(&output, lesson->recipe->checkpoint, error) &&
        sfe_archive_write(&archive, &output, error);
    sfe_output_discard(&output);
    sfe_archive_free(&archive);
    return ok;
}

bool sfe_checkpoint_if_due(sfe_lesson *lesson, sfe_error *error) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if ((double)now.tv_sec < lesson->checkpoint_due)
        return true;
    lesson->checkpoint_due = (double)now.tv_sec + SECONDS_APART;
    return sfe_checkpoint_write(lesson, error);
}

static bool check_same_run(const sfe_archive *checkpoint, const sfe_archive *model,
                           sfe_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(model->metadata, key, value) {
        const char *then = sfe_archive_get(checkpoint, key), *now = json_string_value(value);
        const bool may_differ = strncmp(key, "format", 6) == 0 || strcmp(key, "iterations") == 0 ||
                                strcmp(key, "drift") == 0;
        if (!may_differ && (!then || strcmp(then, now) != 0))
            return sfe_fail(error, SFE_E_MODEL, "from another run: its %s was %s, not %s", key,
                            then ? then : "unset", now);
    }
    return true;
}

static bool take_layers(const sfe_archive *checkpoint, sfe_archive *model, sfe_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(checkpoint->metadata, key, value) {
        if (strncmp(key, "layer", 5) == 0 &&
            !sfe_archive_set(model, key, json_string_value(value), error))
            return false;
    }
    for (size_t i = 0; i < checkpoint->count; i++)
        if (strncmp(checkpoint->tensors[i].name, "layer", 5) == 0 &&
            !sfe_archive_add_copy(model, &checkpoint->tensors[i], error))
            return false;
    return true;
}

bool sfe_checkpoint_read(sfe_archive *checkpoint, const char *path, sfe_archive *model,
                         size_t *layer, sfe_error *error) {
    if (!sfe_archive_read(checkpoint, path, error))
        return false;
    const char *text = sfe_archive_get(checkpoint, "finished_layers");
    long finished;
    if (!sfe_archive_check_format(checkpoint, format_name, FORMAT_VERSION, error) ||
        !sfe_text_integer("finished_layers", text ? text : "", 0, SFE_MAX_LAYERS - 1, &finished,
                          error) ||
        !check_same_run(checkpoint, model, error) || !take_layers(checkpoint, model, error))
        return sfe_fail_at(error, "%s", path);
    *layer = (size_t)finished;
    return true;
}

bool sfe_checkpoint_restore(const sfe_archive *checkpoint, sfe_lesson *lesson, sfe_error *error) {
    const sfe_tensor *weights = sfe_archive_find(checkpoint, "weights", lesson->weights.rows,
                                                 lesson->weights.columns, error);
    const sfe_tensor *curve =
        weights ? sfe_archive_find(checkpoint, "curve", SFE_VECTOR, SFE_ANY, error) : NULL;
    if (!curve)
        return sfe_fail_at(error, "%s", lesson->recipe->checkpoint);
    for (size_t i = 0; i < sfe_matrix_size(lesson->weights); i++)
        lesson->weights.values[i] = weights->values[i];
    for (size_t i = 0; i < curve->columns; i++)
        if (!sfe_buffer_append(&lesson->curve, &(double){curve->values[i]}, sizeof(double), error))
            return false;
    return true;
}
