/* The sparse-filtering encoder: each feature at unit RMS, then each frame at unit length. */
#include "model/layer/layer.h"

#include "dsp/simd.h"

#include <math.h>

SFE_VECTORISED static void normalise(const sfe_batch *batch, size_t features) {
    const size_t whole = features / SFE_LANES * SFE_LANES;
    for (size_t i = 0; i < batch->count; i++) {
        float *row = batch->out + i * batch->out_stride;
        sfe_vec squares = {0};
        for (size_t j = 0; j < whole; j += SFE_LANES)
            squares += sfe_load(row + j) * sfe_load(row + j);
        float sum = sfe_sum(squares);
        for (size_t j = whole; j < features; j++)
            sum += row[j] * row[j];
        const float gain = 1 / sqrtf(sum + 1e-8f);
        for (size_t j = 0; j < features; j++)
            row[j] *= gain;
    }
}

static bool load(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const float *scale = sfe_layer_scale(layer, source, error);
    return scale && sfe_layer_project(layer, source, scale, NULL, error);
}

static bool apply(const sfe_layer *layer, const sfe_batch *batch, sfe_error *error) {
    (void)error;
    sfe_product_run(layer->product, batch);
    normalise(batch, layer->features);
    return true;
}

const sfe_layer_kind sfe_layer_normalised = {"normalised", true, load, apply};
