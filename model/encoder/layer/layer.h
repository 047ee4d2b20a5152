/* One layer of the encoder: an affine map, and then the nonlinearity of its kind. */
#pragma once

#include "model/encoder/int16_affine.h"
#include "model/encoder/split_affine.h"
#include "model/file/metadata.h"

enum { SFE_MAX_FEATURES = 8192, SFE_MAX_INPUTS = 16384, SFE_MAX_DELAY = 32 };

typedef struct sfe_layer_kind sfe_layer_kind;

/* It borrows from the tensor file it was loaded from. Any number of threads may apply it. */
typedef struct {
    const sfe_layer_kind *kind;
    size_t inputs;   /* as the file counts them: a whole window, for audio */
    size_t features; /* outputs, before any split */
    /* A kind uses those that it needs of the rest. */
    sfe_affine *affine, *second_affine;
    sfe_int16_affine *int16_affine;
    sfe_split_affine *split_affine;
    const float *parameters; /* the values of one of its tensors */
    size_t scratch;          /* the bytes of a batch's scratch that each row needs */
    size_t delay;            /* in frames, of the earlier row that it reads; 0 if it reads none */
    size_t history_offset;   /* in bytes, of its part of a stream's history */
} sfe_layer;

/* Where a layer's tensors come from. */
typedef struct {
    const sfe_tensor_file *file;
    size_t index;
    const sfe_frontend *frontend; /* if the layer reads windows, which are then folded; or NULL */
    const sfe_kernel *kernel;
    bool is_above_signed;             /* there is a layer below, with signed features */
    const sfe_tensor *weights, *mean; /* set before the kind loads the layer */
    size_t tensors_used;
    size_t history_size; /* bytes that the layers so far need in each stream */
} sfe_layer_source;

struct sfe_layer_kind {
    const char *name;
    bool is_signed;
    bool is_normalised; /* The encoder gives each row that it writes unit length. */
    /* It takes the signed features below and splits them itself, and has no mean. Other kinds are
     * given their absolute values. */
    bool reads_split;
    /* Sets `features` and whatever `apply` needs. */
    bool (*load)(sfe_layer *layer, sfe_layer_source *source, sfe_error *error);
    /* Writes `features` values a row. */
    void (*apply)(const sfe_layer *layer, const sfe_batch *batch);
};

extern const sfe_layer_kind sfe_layer_normalised, sfe_layer_normalised_int16, sfe_layer_log,
    sfe_layer_split, sfe_layer_time_delay, sfe_layer_sigmoid, sfe_layer_triangle,
    sfe_layer_sparse_code;

/* Fills a zeroed layer, which the caller frees whatever the outcome. `inputs` may be SFE_ANY. */
bool sfe_layer_load(sfe_layer *layer, sfe_layer_source *source, size_t inputs, sfe_error *error);
void sfe_layer_free(sfe_layer *layer);

/* For the kinds: the layer's tensor of that shape, or NULL. */
const sfe_tensor *sfe_layer_tensor(sfe_layer_source *source, const char *part, size_t rows,
                                   size_t columns, sfe_error *error);

/* For the kinds: the values of the layer's vector that has one for each feature, or NULL. */
const float *sfe_layer_vector(const sfe_layer *layer, sfe_layer_source *source, const char *part,
                              sfe_error *error);

/* For the kinds: makes the layer's `int16_affine`, if it has one, or else a new `affine`, compute
 * weights (x - mean) / scale + bias. `scale` and `bias` may be NULL. Before the call, `features` is
 * the row count of the weights. */
bool sfe_layer_project(sfe_layer *layer, const sfe_layer_source *source, const float *scale,
                       const float *bias, sfe_error *error);
