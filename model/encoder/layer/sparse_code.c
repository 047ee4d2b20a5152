#include "model/encoder/layer/sparse_code.h"

#include "dsp/simd.h"
#include "model/encoder/layer/layer.h"

#include <math.h>

/* A gradient step from `ahead`, a soft threshold, and the next point ahead. */
SFE_VECTORISED static void step_row(const sfe_fista *fista, float momentum,
                                    const float *restrict target, const float *restrict rebuilt,
                                    float *restrict ahead, float *restrict code) {
    const float size = fista->step_size, threshold = size * fista->penalty;
    for (size_t j = 0; j < fista->features; j++) {
        const float moved = ahead[j] + size * (target[j] - rebuilt[j]);
        const float capped = moved < threshold ? moved : threshold;
        const float shrunk = moved - (capped > -threshold ? capped : -threshold);
        ahead[j] = shrunk + momentum * (shrunk - code[j]);
        code[j] = shrunk;
    }
}

void sfe_fista_run(const sfe_fista *fista, const sfe_batch *batch, float *scratch) {
    const size_t features = fista->features, size = batch->count * features;
    float *ahead = scratch, *rebuilt = scratch + size, *codes = scratch + 2 * size;
    const sfe_batch rebuild = {.count = batch->count,
                               .in = ahead,
                               .in_stride = features,
                               .out = rebuilt,
                               .out_stride = features};
    memset(scratch, 0, SFE_FISTA_SCRATCH * size * sizeof *scratch);
    double t = 1;
    for (size_t step = 0; step < fista->steps; step++) {
        const double next = (1 + sqrt(1 + 4 * t * t)) / 2;
        if (step > 0)
            sfe_affine_run(fista->gram, &rebuild);
        for (size_t i = 0; i < batch->count; i++)
            step_row(fista, (float)((t - 1) / next), batch->in + i * batch->in_stride,
                     rebuilt + i * features, ahead + i * features, codes + i * features);
        t = next;
    }
    for (size_t i = 0; i < batch->count; i++)
        memcpy(batch->out + i * batch->out_stride, codes + i * features, features * sizeof *codes);
}

enum { PENALTY, STEP_SIZE, STEPS, SETTINGS };

static bool load(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const size_t features = layer->features;
    const sfe_tensor *gram = sfe_layer_tensor(source, "gram", features, features, error);
    if (!gram)
        return false;
    const sfe_tensor *stored = sfe_layer_tensor(source, "fista", SFE_VECTOR, SETTINGS, error);
    if (!stored)
        return false;
    const float *settings = stored->values;
    const bool has_steps = settings[STEPS] >= 1 && settings[STEPS] <= SFE_MAX_FISTA_STEPS;
    if (!has_steps || settings[PENALTY] < 0 || settings[STEP_SIZE] <= 0)
        return sfe_fail(error, SFE_E_MODEL, "%s is not a penalty, a step size, and 1 to %d steps",
                        stored->name, SFE_MAX_FISTA_STEPS);
    layer->parameters = settings;
    layer->scratch = sfe_whole_lines(SFE_FISTA_SCRATCH * features * sizeof(float));
    layer->second_affine = sfe_affine_open(source->kernel, features, features, error);
    if (!layer->second_affine)
        return false;
    for (size_t j = 0; j < features; j++)
        for (size_t k = 0; k < features; k++)
            sfe_affine_set(layer->second_affine, j, k, gram->values[j * features + k]);
    return sfe_layer_project(layer, source, NULL, NULL, error);
}

static void apply(const sfe_layer *layer, const sfe_batch *batch) {
    const sfe_fista fista = {.gram = layer->second_affine,
                             .features = layer->features,
                             .steps = (size_t)layer->parameters[STEPS],
                             .penalty = layer->parameters[PENALTY],
                             .step_size = layer->parameters[STEP_SIZE]};
    sfe_batch in_place = *batch;
    in_place.in = batch->out;
    in_place.in_stride = batch->out_stride;
    sfe_affine_run(layer->affine, batch);
    sfe_fista_run(&fista, &in_place, batch->scratch);
}

const sfe_layer_kind sfe_layer_sparse_code = {
    .name = "sparse-code", .is_signed = true, .load = load, .apply = apply};
