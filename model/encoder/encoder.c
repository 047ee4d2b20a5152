#include "model/encoder/encoder.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

/* Few enough that a row is still in the cache when the next step wants it. */
enum { ROWS_AT_ONCE = 48 };

const char *const sfe_form_names[] = {"split", "signed", "absolute", NULL};

size_t sfe_encoder_width(const sfe_model *model, sfe_form form) {
    const sfe_layer *top = &model->layers[model->layer_count - 1];
    return top->kind->is_signed && form == SFE_FORM_SPLIT ? 2 * top->features : top->features;
}

/* The input may be the output. */
SFE_VECTORISED static void reshape(const sfe_batch *batch, size_t features, sfe_form form) {
    for (size_t i = 0; i < batch->count; i++) {
        const float *in = batch->in + i * batch->in_stride;
        float *out = batch->out + i * batch->out_stride;
        if (form == SFE_FORM_ABSOLUTE) {
#pragma omp simd
            for (size_t j = 0; j < features; j++)
                out[j] = fabsf(in[j]);
        } else if (form == SFE_FORM_SPLIT) {
#pragma omp simd
            for (size_t j = 0; j < features; j++) {
                const float value = in[j], positive = value > 0 ? value : 0;
                out[features + j] = positive - value;
                out[j] = positive;
            }
        } else if (in != out) {
            memcpy(out, in, features * sizeof *out);
        }
    }
}

void sfe_apply_form(const sfe_model *model, sfe_form form, const sfe_batch *batch) {
    const sfe_layer *top = &model->layers[model->layer_count - 1];
    reshape(batch, top->features, top->kind->is_signed ? form : SFE_FORM_SIGNED);
}

SFE_VECTORISED static bool is_finite(const sfe_batch *batch, size_t features) {
    int overflowed = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const float *row = batch->out + i * batch->out_stride;
        for (size_t j = 0; j < features; j++)
            overflowed |= !isfinite(row[j]);
    }
    return !overflowed;
}

/* `between` has room for what each layer but the last makes of the rows. */
static bool run_layers(const sfe_model *model, sfe_form form, const sfe_batch *batch,
                       float *between, sfe_error *error) {
    sfe_batch step = *batch;
    for (size_t i = 0; i < model->layer_count; i++) {
        const sfe_layer *layer = &model->layers[i];
        const bool is_top = i + 1 == model->layer_count;
        step.out = is_top ? batch->out : between;
        step.out_stride = is_top ? batch->out_stride : layer->features;
        if (!layer->kind->apply(layer, &step, error))
            return false;
        /* Loading cannot rule it out: an iteration may diverge, and layers multiply their gains. */
        if (!is_finite(&step, layer->features))
            return sfe_fail(error, SFE_E_MODEL, "layer %zu of the model overflows on this input",
                            i);
        step.in = step.out;
        step.in_stride = step.out_stride;
        if (layer->kind->is_signed && (is_top || !layer[1].kind->reads_split))
            reshape(&step, layer->features, is_top ? form : SFE_FORM_ABSOLUTE);
        if (!is_top)
            between += step.count * layer->features;
    }
    return true;
}

static bool run_in_parts(const sfe_model *model, sfe_form form, const sfe_batch *batch,
                         float *between, sfe_error *error) {
    for (size_t row = 0; row < batch->count; row += ROWS_AT_ONCE) {
        const sfe_batch part = sfe_batch_part(batch, row, ROWS_AT_ONCE);
        if (!run_layers(model, form, &part, between, error))
            return false;
    }
    return true;
}

bool sfe_encode(const sfe_model *model, sfe_form form, const sfe_batch *batch, sfe_error *error) {
    size_t hidden = 0;
    for (size_t i = 0; i + 1 < model->layer_count; i++)
        hidden += model->layers[i].features;
    hidden *= sfe_min(batch->count, ROWS_AT_ONCE);
    float *between = hidden ? malloc(hidden * sizeof *between) : NULL;
    if (hidden && !between)
        return sfe_fail_memory(error);
    const bool ok = run_in_parts(model, form, batch, between, error);
    free(between);
    return ok;
}
