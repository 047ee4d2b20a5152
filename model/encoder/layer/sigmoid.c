/* An autoencoder's hidden units. */
#include "model/encoder/layer/layer.h"

#include "dsp/simd.h"

static bool load(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const float *bias = sfe_layer_vector(layer, source, "bias", error);
    if (!bias)
        return false;
    return sfe_layer_project(layer, source, NULL, bias, error);
}

SFE_VECTORISED static void squash(const sfe_batch *batch, size_t features) {
    for (size_t i = 0; i < batch->count; i++)
        sfe_map(sfe_sigmoid, batch->out + i * batch->out_stride, features);
}

static void apply(const sfe_layer *layer, const sfe_batch *batch) {
    sfe_affine_run(layer->affine, batch);
    squash(batch, layer->features);
}

const sfe_layer_kind sfe_layer_sigmoid = {.name = "sigmoid", .load = load, .apply = apply};
