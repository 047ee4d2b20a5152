#include "model/train/checkpoint_file.h"

#include <jansson.h>
#include <math.h>
#include <time.h>

enum { FORMAT_VERSION = 1, SECONDS_APART = 15 };
static const char format_name[] = "sparsefeat checkpoint";

bool sfe_checkpoint_is_due(double *due_seconds) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if ((double)now.tv_sec < *due_seconds)
        return false;
    *due_seconds = (double)now.tv_sec + SECONDS_APART;
    return true;
}

double sfe_checksum_term(const float *frame, size_t width) {
    double sum = 0;
    for (size_t k = 0; k < width; k++)
        sum += frame[k] * (0.5 + (double)(k * 37 % 64) / 64);
    return sin(sum);
}

bool sfe_checkpoint_file_write(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                               double checksum, sfe_error *error) {
    sfe_output output;
    if (!sfe_tensor_file_set_list(checkpoint, "checksum", &checksum, 1, error))
        return false;
    if (!sfe_tensor_file_set_format(checkpoint, format_name, FORMAT_VERSION, error))
        return false;
    if (!sfe_output_open(&output, recipe->checkpoint, error))
        return false;
    const bool ok = sfe_tensor_file_write(checkpoint, &output, error);
    sfe_output_discard(&output);
    return ok;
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

/* Settings that are zero may be absent from either side. */
static bool check_same_settings(const sfe_tensor_file *checkpoint, const sfe_setting *table,
                                const void *object, sfe_error *error) {
    for (const sfe_setting *s = table; s && s->name; s++) {
        char now[SFE_SETTING_SIZE];
        const char *then = sfe_tensor_file_get(checkpoint, s->name);
        if (then && strcmp(then, sfe_setting_format(s, object, now)) != 0)
            return sfe_fail(error, SFE_E_MODEL, "from another run: its %s was %s, not %s", s->name,
                            then, now);
    }
    return true;
}

/* Version 0.1.0 wrote none. */
static bool check_same_data(const sfe_tensor_file *checkpoint, double checksum, sfe_error *error) {
    const char *text = sfe_tensor_file_get(checkpoint, "checksum");
    double then;
    if (text &&
        (!sfe_parse_number(text, &then) || fabs(then - checksum) > 1e-3 + 1e-5 * fabs(then)))
        return sfe_fail(error, SFE_E_MODEL, "from another run: it learned from other data");
    return true;
}

bool sfe_checkpoint_file_read(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                              const sfe_tensor_file *model, double checksum, sfe_error *error) {
    if (!sfe_tensor_file_read(checkpoint, recipe->checkpoint, error))
        return false;
    if (!sfe_tensor_file_check_format(checkpoint, format_name, FORMAT_VERSION, error))
        goto fail;
    if (!check_same_run(checkpoint, model, error))
        goto fail;
    if (!check_same_settings(checkpoint, recipe->learner->settings, recipe->learner_settings,
                             error))
        goto fail;
    if (!check_same_settings(checkpoint, sfe_frontend_settings, &recipe->frontend, error))
        goto fail;
    if (!check_same_data(checkpoint, checksum, error))
        goto fail;
    return true;
fail:
    return sfe_fail_at(error, "%s", recipe->checkpoint);
}
