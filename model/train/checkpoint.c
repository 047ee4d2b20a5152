#include "model/train/checkpoint.h"

#include <jansson.h>
#include <string.h>
#include <time.h>

enum { SECONDS_APART = 15 };
static const char format_name[] = "sparsefeat checkpoint";

bool sfe_checkpoint_is_due(sfe_checkpoint *checkpoint) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if ((double)now.tv_sec < checkpoint->due_seconds)
        return false;
    checkpoint->due_seconds = (double)now.tv_sec + SECONDS_APART;
    return true;
}

static bool save(sfe_tensor_file *file, const char *path, sfe_error *error) {
    char checksum[SFE_SHA256_TEXT_SIZE];
    sfe_output output;
    if (!sfe_tensor_file_checksum(file, checksum, error))
        return false;
    sfe_tensor_file_set(file, "checksum", checksum);
    if (!sfe_output_open(&output, path, error))
        return false;
    const bool ok = sfe_tensor_file_write(file, &output, error);
    sfe_output_discard(&output);
    return ok;
}

bool sfe_checkpoint_write(const sfe_checkpoint *checkpoint, size_t progress, void *trainer,
                          sfe_error *error) {
    if (!checkpoint->path || !checkpoint->is_writer)
        return true;
    sfe_tensor_file file = {0};
    sfe_tensor_file_copy(&file, checkpoint->model, "");
    checkpoint->add_state(trainer, &file);
    sfe_tensor_file_set(&file, "format", format_name);
    sfe_tensor_file_set(&file, "written_by", SFE_VERSION);
    sfe_tensor_file_set(&file, "fingerprint", checkpoint->fingerprint);
    sfe_tensor_file_set_number(&file, checkpoint->progress_key, progress);
    const bool ok = save(&file, checkpoint->path, error);
    sfe_tensor_file_free(&file);
    return ok;
}

static const char *value_of(const sfe_tensor_file *file, const char *key) {
    const char *value = sfe_tensor_file_get(file, key);
    return value ? value : "unset";
}

/* Takes the checksum out of the metadata, since it covers everything but itself. */
static bool check_usable(sfe_tensor_file *file, sfe_error *error) {
    if (strcmp(value_of(file, "format"), format_name) != 0)
        return sfe_fail(error, SFE_E_MODEL, "a safetensors file, but not a %s", format_name);
    if (strcmp(value_of(file, "written_by"), SFE_VERSION) != 0)
        return sfe_fail(error, SFE_E_MODEL,
                        "from another version of sparsefeat; finish the run with that version, or "
                        "remove the checkpoint to start afresh");
    char stored[SFE_SHA256_TEXT_SIZE], computed[SFE_SHA256_TEXT_SIZE];
    snprintf(stored, sizeof stored, "%s", value_of(file, "checksum"));
    json_object_del(file->metadata, "checksum");
    if (!sfe_tensor_file_checksum(file, computed, error))
        return false;
    if (strcmp(stored, computed) != 0)
        return sfe_fail(error, SFE_E_MODEL,
                        "damaged: its checksum does not match; remove it to start afresh");
    return true;
}

/* The keys that start with these tell of the file, of the progress so far, or of when to stop. */
static bool may_differ(const sfe_checkpoint *checkpoint, const char *key) {
    static const char *const starts[] = {"format",      "written_by", "fingerprint", "layer",
                                         "stop_reason", "iterations", "drift"};
    for (size_t i = 0; i < SFE_COUNT(starts); i++)
        if (strncmp(key, starts[i], strlen(starts[i])) == 0)
            return true;
    return strcmp(key, checkpoint->progress_key) == 0;
}

static bool check_same_run(const sfe_checkpoint *checkpoint, const sfe_tensor_file *file,
                           sfe_error *error) {
    json_t *sides[] = {checkpoint->model->metadata, file->metadata}, *unused;
    const char *key;
    for (size_t i = 0; i < SFE_COUNT(sides); i++) {
        json_object_foreach(sides[i], key, unused) {
            const char *then = value_of(file, key), *now = value_of(checkpoint->model, key);
            if (!may_differ(checkpoint, key) && strcmp(then, now) != 0)
                return sfe_fail(error, SFE_E_MODEL, "from another run: its %s was %s, not %s", key,
                                then, now);
        }
    }
    if (strcmp(value_of(file, "fingerprint"), checkpoint->fingerprint) != 0)
        return sfe_fail(error, SFE_E_MODEL,
                        "from another run: it learned from other data, or in another order");
    return true;
}

bool sfe_checkpoint_read(const sfe_checkpoint *checkpoint, sfe_tensor_file *file,
                         size_t max_progress, size_t *progress, sfe_error *error) {
    if (!sfe_tensor_file_read(file, checkpoint->path, error))
        return false;
    if (!check_usable(file, error) || !check_same_run(checkpoint, file, error))
        return sfe_fail_at(error, "%s", checkpoint->path);
    const char *key = checkpoint->progress_key;
    long count;
    if (!sfe_parse_integer(key, value_of(file, key), 0, (long)max_progress, &count, error))
        return sfe_fail_at(error, "%s", checkpoint->path);
    *progress = (size_t)count;
    return true;
}
