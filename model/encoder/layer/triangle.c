/* K-means' triangle activation: how much nearer than the average each centroid is. The weights only
 * prepare the input, and the centroids lie in that space. */
#include "model/encoder/layer/layer.h"

#include "dsp/simd.h"

#include <math.h>

/* The second affine map gives |c|^2 - 2 c y for each centroid c. Adding |y|^2 makes that the
 * squared distance from the prepared input y. */
static bool load(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const size_t dimensions = layer->features;
    const sfe_tensor *centroids = sfe_layer_tensor(source, "centroids", SFE_ANY, dimensions, error);
    if (!centroids)
        return false;
    if (!sfe_layer_project(layer, source, NULL, NULL, error))
        return false;
    if (centroids->rows > SFE_MAX_FEATURES)
        return sfe_fail(error, SFE_E_MODEL, "over the limit of %d centroids", SFE_MAX_FEATURES);
    layer->features = centroids->rows;
    layer->scratch = sfe_whole_lines(dimensions * sizeof(float));
    layer->second_affine = sfe_affine_open(source->kernel, dimensions, centroids->rows, error);
    if (!layer->second_affine)
        return false;
    for (size_t j = 0; j < centroids->rows; j++) {
        const float *centroid = centroids->values + j * dimensions;
        double squares = 0;
        for (size_t k = 0; k < dimensions; k++) {
            squares += (double)centroid[k] * centroid[k];
            sfe_affine_set(layer->second_affine, j, k, -2.0 * centroid[k]);
        }
        sfe_affine_set_bias(layer->second_affine, j, squares);
    }
    return true;
}

SFE_VECTORISED static void activate(const float *prepared, size_t dimensions, float *row,
                                    size_t features) {
    const float squares = sfe_dot_floats(prepared, prepared, dimensions);
    double total = 0;
    for (size_t j = 0; j < features; j++)
        row[j] = sqrtf(row[j] + squares > 0 ? row[j] + squares : 0);
    for (size_t j = 0; j < features; j++)
        total += row[j];
    const float mean = (float)(total / (double)features);
    for (size_t j = 0; j < features; j++)
        row[j] = mean > row[j] ? mean - row[j] : 0;
}

static void apply(const sfe_layer *layer, const sfe_batch *batch) {
    const size_t dimensions = sfe_affine_outputs(layer->affine);
    float *prepared = batch->scratch;
    sfe_batch first = *batch, second = *batch;
    second.in = first.out = prepared;
    second.in_stride = first.out_stride = dimensions;
    sfe_affine_run(layer->affine, &first);
    sfe_affine_run(layer->second_affine, &second);
    for (size_t i = 0; i < batch->count; i++)
        activate(prepared + i * dimensions, dimensions, batch->out + i * batch->out_stride,
                 layer->features);
}

const sfe_layer_kind sfe_layer_triangle = {.name = "triangle", .load = load, .apply = apply};
