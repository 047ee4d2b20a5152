/* The sparse-filtering encoder: each feature at unit RMS, then each frame at unit length. The log
 * kind first takes log(1 + z^2), and keeps the sign of z. The split kind stacks on either, and
 * reads the positive and negative parts of its features. */
#include "model/encoder/layer/layer.h"

#include "dsp/simd.h"

/* Returns each feature's RMS over the training set, or NULL. */
static const float *find_scale(const sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const sfe_tensor *scale = sfe_layer_tensor(source, "scale", SFE_VECTOR, layer->features, error);
    if (!scale)
        return NULL;
    for (size_t j = 0; j < layer->features; j++)
        if (scale->values[j] < 1e-9f)
            return sfe_fail_null(error, SFE_E_MODEL, "value %zu of %s is not clearly positive", j,
                                 scale->name);
    return scale->values;
}

static bool load(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const float *scale = find_scale(layer, source, error);
    if (!scale)
        return false;
    char key[SFE_NAME_SIZE];
    const bool has_bias =
        sfe_tensor_file_lookup(source->file, sfe_layer_key(key, source->index, "bias"));
    const float *bias = has_bias ? sfe_layer_vector(layer, source, "bias", error) : NULL;
    if (has_bias && !bias)
        return false;
    return sfe_layer_project(layer, source, scale, bias, error);
}

SFE_INLINE sfe_vec signed_log(sfe_vec z) {
    return sfe_copysign(sfe_log(1.0f + z * z), z);
}

SFE_VECTORISED static void compress(const sfe_batch *batch, const float *scale, size_t features) {
    for (size_t i = 0; i < batch->count; i++) {
        float *row = batch->out + i * batch->out_stride;
        sfe_map(signed_log, row, features);
        for (size_t j = 0; j < features; j++)
            row[j] /= scale[j];
    }
}

static bool load_log(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    layer->parameters = find_scale(layer, source, error);
    if (!layer->parameters)
        return false;
    return sfe_layer_project(layer, source, NULL, NULL, error);
}

/* Only the log kind keeps its scale; the other has it folded into the projection. */
static void apply(const sfe_layer *layer, const sfe_batch *batch) {
    sfe_affine_run(layer->affine, batch);
    if (layer->parameters)
        compress(batch, layer->parameters, layer->features);
}

static bool load_int16(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    if (!source->frontend)
        return sfe_fail(error, SFE_E_MODEL, "layer %zu is of the kind %s, which reads only audio",
                        source->index, layer->kind->name);
    layer->int16_affine = sfe_int16_affine_open(source->kernel, sfe_frontend_span(source->frontend),
                                                layer->features, error);
    if (!layer->int16_affine)
        return false;
    layer->scratch = sfe_int16_affine_scratch(layer->int16_affine);
    return load(layer, source, error);
}

static void apply_int16(const sfe_layer *layer, const sfe_batch *batch) {
    sfe_int16_affine_run(layer->int16_affine, batch);
}

static bool load_split(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const float *bias = sfe_layer_vector(layer, source, "bias", error);
    if (!bias)
        return false;
    layer->split_affine =
        sfe_split_affine_open(source->kernel, layer->inputs / 2, layer->features, error);
    if (!layer->split_affine)
        return false;
    layer->scratch = sfe_split_affine_scratch(layer->split_affine);
    const float *weights = source->weights->values;
    for (size_t j = 0; j < layer->features; j++)
        sfe_split_affine_set(layer->split_affine, j, weights + j * layer->inputs, bias[j]);
    return true;
}

static void apply_split(const sfe_layer *layer, const sfe_batch *batch) {
    sfe_split_affine_run(layer->split_affine, batch);
}

const sfe_layer_kind sfe_layer_normalised = {
    .name = "normalised", .is_signed = true, .is_normalised = true, .load = load, .apply = apply};

const sfe_layer_kind sfe_layer_normalised_int16 = {.name = "normalised-int16",
                                                   .is_signed = true,
                                                   .is_normalised = true,
                                                   .load = load_int16,
                                                   .apply = apply_int16};

const sfe_layer_kind sfe_layer_log = {
    .name = "log", .is_signed = true, .is_normalised = true, .load = load_log, .apply = apply};

const sfe_layer_kind sfe_layer_split = {.name = "split-int8",
                                        .is_signed = true,
                                        .is_normalised = true,
                                        .reads_split = true,
                                        .load = load_split,
                                        .apply = apply_split};
