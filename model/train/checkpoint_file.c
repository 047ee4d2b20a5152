#include "model/train/checkpoint_file.h"

#include <jansson.h>
#include <limits.h>
#include <string.h>
#include <time.h>

enum { FORMAT_VERSION = 2, SECONDS_APART = 15 };
static const char format_name[] = "sparsefeat checkpoint";

bool sfe_checkpoint_is_due(double *due_seconds) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if ((double)now.tv_sec < *due_seconds)
        return false;
    *due_seconds = (double)now.tv_sec + SECONDS_APART;
    return true;
}

bool sfe_checkpoint_file_write(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                               const char *fingerprint, sfe_error *error) {
    char checksum[SFE_SHA256_TEXT_SIZE];
    sfe_output output;
    if (!sfe_tensor_file_set_format(checkpoint, format_name, FORMAT_VERSION, error))
        return false;
    if (!sfe_tensor_file_set(checkpoint, "written_by", SFE_VERSION, error))
        return false;
    if (!sfe_tensor_file_set(checkpoint, "fingerprint", fingerprint, error))
        return false;
    if (!sfe_tensor_file_checksum(checkpoint, checksum, error))
        return false;
    if (!sfe_tensor_file_set(checkpoint, "checksum", checksum, error))
        return false;
    if (!sfe_output_open(&output, recipe->checkpoint, error))
        return false;
    const bool ok = sfe_tensor_file_write(checkpoint, &output, error);
    sfe_output_discard(&output);
    return ok;
}

static const char *value_of(const sfe_tensor_file *file, const char *key) {
    const char *value = sfe_tensor_file_get(file, key);
    return value ? value : "unset";
}

static bool check_version(const sfe_tensor_file *checkpoint, sfe_error *error) {
    if (!sfe_tensor_file_check_format(checkpoint, format_name, LONG_MAX, error))
        return false;
    if (strcmp(value_of(checkpoint, "written_by"), SFE_VERSION) != 0)
        return sfe_fail(error, SFE_E_MODEL,
                        "from another version of sparsefeat; finish the run with that version, or "
                        "remove the checkpoint to start afresh");
    return true;
}

/* Takes the checksum out of the metadata, since it covers everything but itself. */
static bool check_undamaged(sfe_tensor_file *checkpoint, sfe_error *error) {
    char stored[SFE_SHA256_TEXT_SIZE], computed[SFE_SHA256_TEXT_SIZE];
    snprintf(stored, sizeof stored, "%s", value_of(checkpoint, "checksum"));
    json_object_del(checkpoint->metadata, "checksum");
    if (!sfe_tensor_file_checksum(checkpoint, computed, error))
        return false;
    if (strcmp(stored, computed) != 0)
        return sfe_fail(error, SFE_E_MODEL,
                        "damaged: its checksum does not match; remove it to start afresh");
    return true;
}

/* The keys that start with these tell of the file, of the progress so far, or of when to stop. */
static bool may_differ(const char *key) {
    static const char *const starts[] = {"format", "written_by",  "fingerprint", "finished_layers",
                                         "layer",  "stop_reason", "iterations",  "drift"};
    for (size_t i = 0; i < SFE_COUNT(starts); i++)
        if (strncmp(key, starts[i], strlen(starts[i])) == 0)
            return true;
    return strcmp(key, "step") == 0;
}

static bool check_same_values(json_t *keys, const sfe_tensor_file *checkpoint,
                              const sfe_tensor_file *model, sfe_error *error) {
    const char *key;
    json_t *unused;
    json_object_foreach(keys, key, unused) {
        const char *then = value_of(checkpoint, key), *now = value_of(model, key);
        if (!may_differ(key) && strcmp(then, now) != 0)
            return sfe_fail(error, SFE_E_MODEL, "from another run: its %s was %s, not %s", key,
                            then, now);
    }
    return true;
}

static bool check_same_run(const sfe_tensor_file *checkpoint, const sfe_tensor_file *model,
                           const char *fingerprint, sfe_error *error) {
    if (!check_same_values(model->metadata, checkpoint, model, error))
        return false;
    if (!check_same_values(checkpoint->metadata, checkpoint, model, error))
        return false;
    if (strcmp(value_of(checkpoint, "fingerprint"), fingerprint) != 0)
        return sfe_fail(error, SFE_E_MODEL,
                        "from another run: it learned from other data, or in another order");
    return true;
}

bool sfe_checkpoint_file_read(sfe_tensor_file *checkpoint, const sfe_recipe *recipe,
                              const sfe_tensor_file *model, const char *fingerprint,
                              sfe_error *error) {
    if (!sfe_tensor_file_read(checkpoint, recipe->checkpoint, error))
        return false;
    if (!check_version(checkpoint, error))
        goto fail;
    if (!check_undamaged(checkpoint, error))
        goto fail;
    if (!check_same_run(checkpoint, model, fingerprint, error))
        goto fail;
    return true;
fail:
    return sfe_fail_at(error, "%s", recipe->checkpoint);
}
