/* A model: front-end settings, encoder layers and perhaps a phone head, checked in full and ready
 * to run. docs/model-file.md defines the file. A model never changes, so threads may share it. */
#pragma once

#include "dsp/mfcc.h"
#include "model/encoder/encoder.h"
#include "model/phones/head.h"

enum { SFE_MAX_LAYERS = 8 };

typedef struct sfe_model {
    sfe_tensor_file file;
    char id[SFE_ID_LENGTH + 1];
    sfe_frontend frontend;
    sfe_mfcc *mfcc;          /* NULL if the model takes rows of a matrix, not audio */
    const float *cmvn_prior; /* where the causal mean starts */
    const sfe_kernel *kernel;
    size_t layer_count;
    sfe_layer layers[SFE_MAX_LAYERS];
    size_t history_size; /* bytes that its layers keep for each stream; they start as zeros */
    sfe_head head;       /* has no phones unless the model learned from labels */
} sfe_model;

/* Opens a file or, if `path` is NULL or a bundled model's name, that model. */
sfe_model *sfe_model_load(const char *path, sfe_error *error);
sfe_model *sfe_model_parse(const void *bytes, size_t size, sfe_error *error);
void sfe_model_free(sfe_model *model);

/* Makes a model from a copy of a file that sfe_model_begin started, and stores its id there. */
sfe_model *sfe_model_make(const sfe_tensor_file *file, sfe_error *error);

/* A model with no file, layers or CMVN, which can give only the stages before the encoder. */
sfe_model *sfe_model_make_frontend_only(const sfe_frontend *frontend, sfe_error *error);

/* The number of features in a row of output. The model must have a layer. */
size_t sfe_encoder_width(const sfe_model *model, sfe_form form);

/* The bytes of scratch for a batch of `rows`; never zero. The encoder can take any number of rows
 * with that, and the head up to SFE_ENCODER_ROWS. */
size_t sfe_model_scratch(const sfe_model *model, size_t rows);
