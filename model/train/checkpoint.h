/* A run's state on disk: the model so far, a count of its progress, and its trainer's tensors. */
#pragma once

#include "model/file/tensor_file.h"

/* One thread at a time. */
typedef struct {
    const char *path;             /* NULL keeps no checkpoint */
    bool is_writer;               /* Only the first rank is. */
    const sfe_tensor_file *model; /* A checkpoint must agree with its metadata. */
    const char *fingerprint;      /* of the data, which must agree too */
    const char *progress_key;
    /* Adds the trainer's tensors. */
    void (*add_state)(void *trainer, sfe_tensor_file *file);
    double due_seconds; /* starts at 0 */
} sfe_checkpoint;

/* Whether it is time to write another. */
bool sfe_checkpoint_is_due(sfe_checkpoint *checkpoint);

bool sfe_checkpoint_write(const sfe_checkpoint *checkpoint, size_t progress, void *trainer,
                          sfe_error *error);

/* Fills an empty tensor file, which the caller frees whatever the outcome. Fails unless it is of
 * this version, undamaged, and from the same run. */
bool sfe_checkpoint_read(const sfe_checkpoint *checkpoint, sfe_tensor_file *file,
                         size_t max_progress, size_t *progress, sfe_error *error);
