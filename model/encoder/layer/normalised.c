/* The sparse-filtering encoder: each feature at unit RMS, then each frame at unit length. The log
 * kind first takes log(1 + z^2), and keeps the sign of z. The split kind stacks on either, and
 * reads the positive and negative parts of its features. */
#include "model/encoder/layer/layer.h"

#include "dsp/simd.h"
#include "model/encoder/split_affine.h"

#include <math.h>

SFE_VECTORISED static void normalise(const sfe_batch *batch, size_t features) {
    for (size_t i = 0; i < batch->count; i++) {
        float *row = batch->out + i * batch->out_stride;
        const float gain = 1 / sqrtf(sfe_dot_floats(row, row, features) + 1e-8f);
        for (size_t j = 0; j < features; j++)
            row[j] *= gain;
    }
}

/* Each feature's RMS over the training set; or NULL. */
static const float *find_scale(const sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const sfe_tensor *scale = sfe_layer_tensor(source, "scale", SFE_VECTOR, layer->features, error);
    if (!scale)
        return NULL;
    for (size_t j = 0; j < layer->features; j++) {
        if (scale->values[j] < 1e-9f) {
            sfe_error_set(error, SFE_E_MODEL, "value %zu of %s is not clearly positive", j,
                          scale->name);
            return NULL;
        }
    }
    return scale->values;
}

static bool load(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const float *scale = find_scale(layer, source, error);
    if (!scale)
        return false;
    if (!sfe_layer_has(source, "bias"))
        return sfe_layer_project(layer, source, scale, NULL, error);
    const sfe_tensor *bias = sfe_layer_tensor(source, "bias", SFE_VECTOR, layer->features, error);
    if (!bias)
        return false;
    return sfe_layer_project(layer, source, scale, bias->values, error);
}

static bool apply(const sfe_layer *layer, const sfe_batch *batch, sfe_error *error) {
    (void)error;
    sfe_affine_run(layer->affine, batch);
    normalise(batch, layer->features);
    return true;
}

SFE_INLINE sfe_vec signed_log(sfe_vec z) {
    return sfe_copysign(sfe_log(1.0f + z * z), z);
}

typedef struct {
    const float *scale;
} log_state;

SFE_VECTORISED static void compress(const sfe_batch *batch, const float *scale, size_t features) {
    for (size_t i = 0; i < batch->count; i++) {
        float *row = batch->out + i * batch->out_stride;
        sfe_map(signed_log, row, features);
        for (size_t j = 0; j < features; j++)
            row[j] /= scale[j];
    }
}

static bool load_log(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    log_state *state = layer->state;
    state->scale = find_scale(layer, source, error);
    if (!state->scale)
        return false;
    return sfe_layer_project(layer, source, NULL, NULL, error);
}

static bool apply_log(const sfe_layer *layer, const sfe_batch *batch, sfe_error *error) {
    (void)error;
    const log_state *state = layer->state;
    sfe_affine_run(layer->affine, batch);
    compress(batch, state->scale, layer->features);
    normalise(batch, layer->features);
    return true;
}

typedef struct {
    sfe_split_affine *affine;
} split_state;

static bool load_split(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    split_state *state = layer->state;
    const sfe_tensor *bias = sfe_layer_tensor(source, "bias", SFE_VECTOR, layer->features, error);
    if (!bias)
        return false;
    state->affine =
        sfe_split_affine_open(source->kernel, layer->inputs / 2, layer->features, error);
    if (!state->affine)
        return false;
    const float *weights = sfe_layer_weights(source);
    for (size_t j = 0; j < layer->features; j++)
        sfe_split_affine_set(state->affine, j, weights + j * layer->inputs, bias->values[j]);
    return true;
}

static bool apply_split(const sfe_layer *layer, const sfe_batch *batch, sfe_error *error) {
    const split_state *state = layer->state;
    if (!sfe_split_affine_run(state->affine, batch, error))
        return false;
    normalise(batch, layer->features);
    return true;
}

static void release_split(void *state) {
    sfe_split_affine_close(((split_state *)state)->affine);
}

const sfe_layer_kind sfe_layer_split = {
    .name = "split-int8",
    .is_signed = true,
    .reads_split = true,
    .state_size = sizeof(split_state),
    .load = load_split,
    .apply = apply_split,
    .release = release_split,
};

const sfe_layer_kind sfe_layer_normalised = {
    .name = "normalised",
    .is_signed = true,
    .load = load,
    .apply = apply,
};

const sfe_layer_kind sfe_layer_log = {
    .name = "log",
    .is_signed = true,
    .state_size = sizeof(log_state),
    .load = load_log,
    .apply = apply_log,
};
