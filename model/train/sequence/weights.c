#include "model/train/sequence/weights.h"

/* The output of a layer with no residual ignores the size of its weights, so that size only sets
 * how far a step turns them. Those of a trained model are made large, to turn little. */
static const double first_rms = 0.15, upper_rms = 0.06, taken_rms = 0.15;

static const char *tap_name(size_t tap) {
    return tap ? "past_weights" : "weights";
}

void sfe_weights_draw(const sfe_network *network, uint64_t seed) {
    sfe_random random = {.state = seed};
    for (size_t m = 0; m < network->layers; m++)
        for (size_t k = 0; k < sfe_linear_rows(&network->linears[m]); k++)
            for (size_t j = 0; j < network->linears[m].outputs; j++)
                sfe_network_row(network, m, k)[j] =
                    (float)((m ? upper_rms : first_rms) * sfe_random_normal(&random));
}

static const sfe_layer_kind *kind_of(size_t layer, size_t delay) {
    if (layer == 0)
        return &sfe_layer_normalised_int16;
    return delay ? &sfe_layer_time_delay : &sfe_layer_split;
}

bool sfe_weights_check_model(const sfe_model *model, sfe_error *error) {
    if (!model->mfcc)
        return sfe_fail(error, SFE_E_OPTION, "the model takes rows of a matrix, not audio");
    const size_t first_checked = model->layers[0].kind == &sfe_layer_normalised;
    for (size_t i = first_checked; i < model->layer_count; i++)
        if (model->layers[i].kind != kind_of(i, model->layers[i].delay))
            return sfe_fail(
                error, SFE_E_OPTION,
                "cannot start from a model whose layer %zu is of the kind %s; take one "
                "that is supervised or self-supervised, or one layer of sparse filtering",
                i, model->layers[i].kind->name);
    return true;
}

/* One linear layer, as a network and a file each hold it. */
typedef struct {
    const sfe_network *network;
    const sfe_input_scaling *scaling;
    size_t index;
    const sfe_linear *linear;
} mapping;

static mapping mapping_of(const sfe_network *network, const sfe_input_scaling *scaling, size_t m) {
    return (mapping){
        .network = network, .scaling = scaling, .index = m, .linear = &network->linears[m]};
}

static const char *key_of(char key[SFE_NAME_SIZE], mapping map, const char *part) {
    if (map.index < map.network->layers)
        return sfe_layer_key(key, map.index, part);
    snprintf(key, SFE_NAME_SIZE, "head.%s", part);
    return key;
}

/* The weights of a file's input k. A file has all the positive parts first. */
static float *weights_of_input(mapping map, size_t tap, size_t k) {
    const size_t features = map.linear->inputs / 2;
    const size_t row = map.index == 0 ? k : 2 * (k % features) + k / features;
    return sfe_network_row(map.network, map.index, tap * map.linear->inputs + row);
}

/* A file's responses are the network's times this, since its residual has unit length. */
static double output_gain(mapping map) {
    return map.linear->has_residual ? 1 / sqrt((double)map.linear->outputs) : 1;
}

/* A file's weight is the network's times this. */
static double weight_gain(mapping map, size_t input) {
    if (map.index == 0)
        return map.scaling->gain[input];
    return sqrt((double)map.linear[-1].outputs) * output_gain(map);
}

/* NULL if the model has no such tensor. */
static const float *find(const sfe_model *model, mapping map, const char *part) {
    char key[SFE_NAME_SIZE];
    const sfe_tensor *tensor = sfe_tensor_file_lookup(&model->file, key_of(key, map, part));
    return tensor ? tensor->values : NULL;
}

static void take_output(const sfe_model *model, mapping map, size_t from, size_t to) {
    const float *mean = find(model, map, "mean"), *scale = find(model, map, "scale");
    const float *biases = find(model, map, "bias");
    double bias = biases ? biases[from] : 0;
    for (size_t tap = 0; tap < map.linear->taps; tap++) {
        const float *weights = find(model, map, tap_name(tap)) + from * map.linear->inputs;
        for (size_t k = 0; k < map.linear->inputs; k++) {
            const double weight = scale ? weights[k] / scale[from] : weights[k];
            if (mean)
                bias += weight * (map.scaling->mean[k] - mean[k]);
            weights_of_input(map, tap, k)[to] = (float)(weight / weight_gain(map, k));
        }
    }
    sfe_network_bias(map.network, map.index)[to] = (float)(bias / output_gain(map));
}

static void resize_layer(const sfe_network *network, size_t layer) {
    const sfe_linear *linear = &network->linears[layer];
    const size_t rows = sfe_linear_rows(linear);
    float *weights = sfe_network_row(network, layer, 0);
    const double squares = sfe_dot_floats(weights, weights, rows * linear->stride) + 1e-20;
    const double gain = taken_rms / sqrt(squares / (double)(rows * linear->outputs));
    for (size_t i = 0; i < (rows + 1) * linear->stride; i++)
        weights[i] *= (float)gain;
}

void sfe_weights_take(const sfe_network *network, const sfe_input_scaling *scaling,
                      const sfe_model *model, const size_t *taken_from) {
    for (size_t m = 0; m < network->layers; m++) {
        for (size_t j = 0; j < network->linears[m].outputs; j++)
            take_output(model, mapping_of(network, scaling, m), j, j);
        if (!network->linears[m].has_residual)
            resize_layer(network, m);
    }
    const mapping head = mapping_of(network, scaling, network->layers);
    for (size_t j = 0; taken_from && j < head.linear->outputs; j++)
        if (taken_from[j] != SIZE_MAX)
            take_output(model, head, taken_from[j], j);
}

static void store_linear(mapping map, sfe_tensor_file *model) {
    const sfe_linear *linear = map.linear;
    char key[SFE_NAME_SIZE];
    for (size_t tap = 0; tap < linear->taps; tap++) {
        float *weights = sfe_tensor_file_add(model, key_of(key, map, tap_name(tap)),
                                             linear->outputs, linear->inputs);
        for (size_t k = 0; weights && k < linear->inputs; k++) {
            const float *row = weights_of_input(map, tap, k);
            const double gain = weight_gain(map, k);
            for (size_t j = 0; j < linear->outputs; j++)
                weights[j * linear->inputs + k] = (float)(gain * row[j]);
        }
    }
    float *bias = sfe_tensor_file_add(model, key_of(key, map, "bias"), SFE_VECTOR, linear->outputs);
    for (size_t j = 0; bias && j < linear->outputs; j++)
        bias[j] = (float)(sfe_network_bias(map.network, map.index)[j] * output_gain(map));
    if (linear->delay)
        sfe_tensor_file_add_copy(model, key_of(key, map, "delay"), SFE_VECTOR, 1,
                                 &(float){(float)linear->delay});
}

void sfe_weights_store(const sfe_network *network, const sfe_input_scaling *scaling, bool with_head,
                       sfe_tensor_file *model) {
    char key[SFE_NAME_SIZE];
    for (size_t m = 0; m < network->layers + with_head; m++)
        store_linear(mapping_of(network, scaling, m), model);
    for (size_t m = 0; m < network->layers; m++)
        sfe_tensor_file_set(model, sfe_layer_key(key, m, "kind"),
                            kind_of(m, network->linears[m].delay)->name);
    const sfe_linear *first = network->linears;
    sfe_tensor_file_add_copy(model, "layer0.mean", SFE_VECTOR, first->inputs, scaling->mean);
    float *scale = sfe_tensor_file_add(model, "layer0.scale", SFE_VECTOR, first->outputs);
    for (size_t j = 0; scale && j < first->outputs; j++)
        scale[j] = 1;
}
