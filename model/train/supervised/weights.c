#include "model/train/supervised/weights.h"

/* A layer's output ignores the size of its weights, so that size only sets how far a step turns
 * them. Those of a trained model are all made large, to turn little. */
static const double first_rms = 0.15, upper_rms = 0.06, taken_rms = 0.15;

void sfe_weights_draw(const sfe_network *network, uint64_t seed) {
    sfe_random random = {.state = seed};
    for (size_t m = 0; m < network->layers; m++)
        for (size_t k = 0; k < network->linears[m].inputs; k++)
            for (size_t j = 0; j < network->linears[m].outputs; j++)
                sfe_network_row(network, m, k)[j] =
                    (float)((m ? upper_rms : first_rms) * sfe_random_normal(&random));
}

static const sfe_layer_kind *kind_of(size_t layer) {
    return layer == 0 ? &sfe_layer_normalised : &sfe_layer_split;
}

bool sfe_weights_check_model(const sfe_model *model, sfe_error *error) {
    if (!model->mfcc)
        return sfe_fail(error, SFE_E_OPTION, "the model takes rows of a matrix, not audio");
    for (size_t i = 0; i < model->layer_count; i++)
        if (model->layers[i].kind != kind_of(i))
            return sfe_fail(error, SFE_E_OPTION,
                            "cannot start from a model whose layer %zu is of the kind %s; take one "
                            "that learned from labels, or one layer of sparse filtering",
                            i, model->layers[i].kind->name);
    return true;
}

static const char *key_of(char key[SFE_NAME_SIZE], const sfe_network *network, size_t linear,
                          const char *part) {
    if (linear < network->layers)
        return sfe_layer_key(key, linear, part);
    snprintf(key, SFE_NAME_SIZE, "head.%s", part);
    return key;
}

/* The weights of a file's input k. A file has all the positive parts first. */
static float *weights_of_input(const sfe_network *network, size_t linear, size_t k) {
    const size_t features = network->linears[linear].inputs / 2;
    return sfe_network_row(network, linear, linear == 0 ? k : 2 * (k % features) + k / features);
}

/* A file's weight is the network's times this. */
static float input_gain(const sfe_network *network, const sfe_input_scaling *scaling, size_t linear,
                        size_t input) {
    return linear == 0 ? scaling->gain[input] : sqrtf((float)network->linears[linear - 1].outputs);
}

typedef struct {
    const sfe_network *network;
    const sfe_input_scaling *scaling;
    const sfe_model *model;
} taking;

/* NULL if the model has no such tensor. */
static const float *find(const taking *job, size_t linear, const char *part) {
    char key[SFE_NAME_SIZE];
    const sfe_tensor *tensor =
        sfe_tensor_file_lookup(&job->model->file, key_of(key, job->network, linear, part));
    return tensor ? tensor->values : NULL;
}

static void take_output(const taking *job, size_t linear, size_t from, size_t to) {
    const size_t inputs = job->network->linears[linear].inputs;
    const float *weights = find(job, linear, "weights") + from * inputs,
                *mean = find(job, linear, "mean");
    const float *scale = find(job, linear, "scale"), *biases = find(job, linear, "bias");
    double bias = biases ? biases[from] : 0;
    for (size_t k = 0; k < inputs; k++) {
        const double weight = scale ? weights[k] / scale[from] : weights[k];
        if (mean)
            bias += weight * (job->scaling->mean[k] - mean[k]);
        weights_of_input(job->network, linear, k)[to] =
            (float)(weight / input_gain(job->network, job->scaling, linear, k));
    }
    sfe_network_row(job->network, linear, inputs)[to] = (float)bias;
}

static void resize_layer(const sfe_network *network, size_t layer) {
    const sfe_linear *linear = &network->linears[layer];
    float *weights = sfe_network_row(network, layer, 0);
    const double squares =
        sfe_dot_floats(weights, weights, linear->inputs * linear->stride) + 1e-20;
    const double gain = taken_rms / sqrt(squares / (double)(linear->inputs * linear->outputs));
    for (size_t i = 0; i < (linear->inputs + 1) * linear->stride; i++)
        weights[i] *= (float)gain;
}

size_t sfe_weights_take(const sfe_network *network, const sfe_input_scaling *scaling,
                        const sfe_targets *targets, const sfe_model *model) {
    const taking job = {.network = network, .scaling = scaling, .model = model};
    for (size_t m = 0; m < network->layers; m++) {
        for (size_t j = 0; j < network->linears[m].outputs; j++)
            take_output(&job, m, j, j);
        resize_layer(network, m);
    }
    size_t known = 0;
    for (size_t to = 0; to < targets->phones; to++) {
        const size_t from = targets->known_as[to];
        if (from == model->head.phones)
            continue;
        for (size_t s = 0; s < SFE_PHONE_STATES; s++)
            take_output(&job, network->layers, SFE_PHONE_STATES * from + s,
                        SFE_PHONE_STATES * to + s);
        known++;
    }
    return known;
}

static void store_linear(const sfe_network *network, const sfe_input_scaling *scaling, size_t m,
                         sfe_tensor_file *model) {
    const sfe_linear *linear = &network->linears[m];
    char key[SFE_NAME_SIZE];
    float *weights = sfe_tensor_file_add(model, key_of(key, network, m, "weights"), linear->outputs,
                                         linear->inputs);
    for (size_t j = 0; weights && j < linear->outputs; j++)
        for (size_t k = 0; k < linear->inputs; k++)
            *weights++ = weights_of_input(network, m, k)[j] * input_gain(network, scaling, m, k);
    sfe_tensor_file_add_copy(model, key_of(key, network, m, "bias"), SFE_VECTOR, linear->outputs,
                             sfe_network_row(network, m, linear->inputs));
}

void sfe_weights_store(const sfe_network *network, const sfe_input_scaling *scaling,
                       sfe_tensor_file *model) {
    char key[SFE_NAME_SIZE];
    for (size_t m = 0; m <= network->layers; m++)
        store_linear(network, scaling, m, model);
    for (size_t m = 0; m < network->layers; m++)
        sfe_tensor_file_set(model, sfe_layer_key(key, m, "kind"), kind_of(m)->name);
    const sfe_linear *first = network->linears;
    sfe_tensor_file_add_copy(model, "layer0.mean", SFE_VECTOR, first->inputs, scaling->mean);
    float *scale = sfe_tensor_file_add(model, "layer0.scale", SFE_VECTOR, first->outputs);
    for (size_t j = 0; scale && j < first->outputs; j++)
        scale[j] = 1;
}
