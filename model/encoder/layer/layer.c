#include "model/encoder/layer/layer.h"

#include "dsp/deltas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const sfe_layer_kind *const kinds[] = {&sfe_layer_normalised, &sfe_layer_normalised_int16,
                                              &sfe_layer_log,        &sfe_layer_split,
                                              &sfe_layer_time_delay, &sfe_layer_sigmoid,
                                              &sfe_layer_triangle,   &sfe_layer_sparse_code};

/* With statics in the hundreds, larger weights could overflow a sum of squares. */
static const double largest_weight = 1e9;

const sfe_tensor *sfe_layer_tensor(sfe_layer_source *source, const char *part, size_t rows,
                                   size_t columns, sfe_error *error) {
    char key[SFE_NAME_SIZE];
    source->tensors_used++;
    return sfe_tensor_file_find(source->file, sfe_layer_key(key, source->index, part), rows,
                                columns, error);
}

const float *sfe_layer_vector(const sfe_layer *layer, sfe_layer_source *source, const char *part,
                              sfe_error *error) {
    const sfe_tensor *tensor = sfe_layer_tensor(source, part, SFE_VECTOR, layer->features, error);
    return tensor ? tensor->values : NULL;
}

static void set_output(const sfe_layer *layer, size_t output, const double *weights, size_t depth,
                       double bias) {
    if (layer->int16_affine) {
        sfe_int16_affine_set(layer->int16_affine, output, weights, bias);
        return;
    }
    for (size_t k = 0; k < depth; k++)
        sfe_affine_set(layer->affine, output, k, weights[k]);
    sfe_affine_set_bias(layer->affine, output, bias);
}

/* `row` has room for a row of the weights, and then for the same row folded. */
static bool set_weights(const sfe_layer *layer, const sfe_layer_source *source, const float *scale,
                        const float *bias, size_t depth, double *row, sfe_error *error) {
    const float *mean = source->mean->values, *weights = source->weights->values;
    const size_t inputs = layer->inputs;
    double *folded = source->frontend ? row + inputs : row;
    for (size_t j = 0; j < layer->features; j++, weights += inputs) {
        const double gain = scale ? 1.0 / scale[j] : 1;
        double offset = bias ? bias[j] : 0, magnitude = 0;
        for (size_t i = 0; i < inputs; i++) {
            row[i] = weights[i];
            offset -= gain * row[i] * mean[i];
            magnitude += gain * fabs(row[i]);
        }
        if (magnitude + fabs(offset) > largest_weight)
            return sfe_fail(error, SFE_E_MODEL, "the weights of layer %zu are too large to be used",
                            source->index);
        if (source->frontend)
            sfe_deltas_fold(source->frontend, row, folded);
        for (size_t k = 0; k < depth; k++)
            folded[k] *= gain;
        set_output(layer, j, folded, depth, offset);
    }
    return true;
}

bool sfe_layer_project(sfe_layer *layer, const sfe_layer_source *source, const float *scale,
                       const float *bias, sfe_error *error) {
    const size_t depth = source->frontend ? sfe_frontend_span(source->frontend) : layer->inputs;
    if (!layer->int16_affine)
        layer->affine = sfe_affine_open(source->kernel, depth, layer->features, error);
    if (!layer->affine && !layer->int16_affine)
        return false;
    double *row = sfe_allocated(malloc((layer->inputs + depth) * sizeof *row), error);
    if (!row)
        return false;
    const bool ok = set_weights(layer, source, scale, bias, depth, row, error);
    free(row);
    return ok;
}

bool sfe_layer_load(sfe_layer *layer, sfe_layer_source *source, size_t inputs, sfe_error *error) {
    char key[SFE_NAME_SIZE];
    const char *name = sfe_tensor_file_get(source->file, sfe_layer_key(key, source->index, "kind"));
    for (size_t i = 0; name && i < SFE_COUNT(kinds); i++)
        if (strcmp(name, kinds[i]->name) == 0)
            layer->kind = kinds[i];
    if (!layer->kind)
        return sfe_fail(error, SFE_E_MODEL,
                        "layer %zu is of an unknown kind, '%.60s'; it may need a newer sparsefeat",
                        source->index, name ? name : "");

    if (layer->kind->reads_split && !source->is_above_signed)
        return sfe_fail(error, SFE_E_MODEL,
                        "layer %zu is of the kind %s, which needs signed features below it",
                        source->index, name);
    if (layer->kind->reads_split) {
        inputs *= 2;
    } else {
        source->mean = sfe_layer_tensor(source, "mean", SFE_VECTOR, inputs, error);
        if (!source->mean)
            return false;
        inputs = source->mean->columns;
    }
    const sfe_tensor *weights = sfe_layer_tensor(source, "weights", SFE_ANY, inputs, error);
    if (!weights)
        return false;
    if (weights->rows > SFE_MAX_FEATURES || weights->columns > SFE_MAX_INPUTS)
        return sfe_fail(error, SFE_E_MODEL,
                        "layer %zu is over the limit of %d features or %d inputs", source->index,
                        SFE_MAX_FEATURES, SFE_MAX_INPUTS);
    layer->inputs = weights->columns;
    layer->features = weights->rows;
    source->weights = weights;
    return layer->kind->load(layer, source, error);
}

void sfe_layer_free(sfe_layer *layer) {
    free(layer->affine);
    free(layer->second_affine);
    free(layer->int16_affine);
    free(layer->split_affine);
}
