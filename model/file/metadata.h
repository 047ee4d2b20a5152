/* What makes a tensor file a model: its format, its front end's settings and its id.
 * docs/model-file.md defines them. */
#pragma once

#include "dsp/frontend.h"
#include "model/file/tensor_file.h"

enum { SFE_ID_LENGTH = 64 };

/* The older version is enough for the layer-wise learners, and more programs can open it. */
enum { SFE_LAYERWISE_FORMAT = 2, SFE_NEWEST_FORMAT = 3 };

/* Starts a model in an empty tensor file. `frontend` is NULL if it takes rows of a matrix. */
void sfe_model_begin(sfe_tensor_file *file, const sfe_frontend *frontend, long version);

/* Checks the format, and reads what sfe_model_begin wrote. `frontend` is set only for audio. */
bool sfe_metadata_read(const sfe_tensor_file *file, bool *takes_audio, sfe_frontend *frontend,
                       sfe_error *error);

/* Hashes all that decides a model's output. `frontend` is NULL if it takes rows of a matrix. */
void sfe_metadata_id(const sfe_tensor_file *file, const sfe_frontend *frontend,
                     const char *const *phones, size_t phone_count, char id[SFE_ID_LENGTH + 1]);

bool sfe_metadata_check_id(const sfe_tensor_file *file, const char *id, sfe_error *error);

/* Writes "layer<index>.<part>" and returns it. */
const char *sfe_layer_key(char key[SFE_NAME_SIZE], size_t index, const char *part);
