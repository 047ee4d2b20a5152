/* K-means' triangle activation: how much nearer than the average each centroid is. The weights only
 * prepare the input, and the centroids lie in that space. */
#include "model/layer/layer.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

static bool load(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const size_t dimensions = layer->features;
    const sfe_tensor *centroids = sfe_layer_tensor(source, "centroids", SFE_ANY, dimensions, error);
    if (!centroids || !sfe_layer_project(layer, source, NULL, NULL, error))
        return false;
    if (centroids->rows > SFE_MAX_FEATURES)
        return sfe_fail(error, SFE_E_MODEL, "over the limit of %d centroids", SFE_MAX_FEATURES);
    layer->own[0] = centroids;
    layer->features = centroids->rows;
    /* The second product is |c|^2 - 2 c y, which |y|^2 completes to a squared distance. */
    layer->second = sfe_affine_open(source->kernel, dimensions, centroids->rows, error);
    double *row = sfe_allocated(malloc(dimensions * sizeof *row), error);
    const bool ok = layer->second && row;
    for (size_t j = 0; ok && j < centroids->rows; j++) {
        double squares = 0;
        for (size_t k = 0; k < dimensions; k++) {
            row[k] = centroids->values[j * dimensions + k];
            squares += row[k] * row[k];
        }
        sfe_affine_set(layer->second, j, row, -2, squares);
    }
    free(row);
    return ok;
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

static bool apply(const sfe_layer *layer, const sfe_batch *batch, sfe_error *error) {
    const size_t dimensions = layer->own[0]->columns;
    float *prepared = sfe_allocated(malloc(batch->count * dimensions * sizeof *prepared), error);
    if (!prepared)
        return false;
    sfe_batch first = *batch, second = *batch;
    second.in = first.out = prepared;
    second.in_stride = first.out_stride = dimensions;
    sfe_affine_run(layer->affine, &first);
    sfe_affine_run(layer->second, &second);
    for (size_t i = 0; i < batch->count; i++)
        activate(prepared + i * dimensions, dimensions, batch->out + i * batch->out_stride,
                 layer->features);
    free(prepared);
    return true;
}

const sfe_layer_kind sfe_layer_triangle = {"triangle", false, load, apply};
