#include "model/encoder/encoder.h"

#include "dsp/simd.h"

#include <math.h>

const char *const sfe_form_names[] = {"split", "signed", "absolute", NULL};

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

void sfe_apply_form(const sfe_layer *layer, sfe_form form, const sfe_batch *batch) {
    reshape(batch, layer->features, layer->kind->is_signed ? form : SFE_FORM_SIGNED);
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

/* Returns whether the rows were finite. Each step has its own loop, so that the processor can work
 * on several rows at once. */
SFE_VECTORISED static bool normalise(const sfe_batch *batch, size_t features) {
    float squares[SFE_ENCODER_ROWS], gains[SFE_ENCODER_ROWS];
    int overflowed = 0;
    const size_t grouped = batch->count - batch->count % SFE_DOTS_AT_ONCE;
    for (size_t i = 0; i < grouped; i += SFE_DOTS_AT_ONCE) {
        const float *rows = batch->out + i * batch->out_stride;
        sfe_dot_rows(rows, rows, batch->out_stride, SFE_DOTS_AT_ONCE, features, squares + i);
    }
    for (size_t i = grouped; i < batch->count; i++) {
        const float *row = batch->out + i * batch->out_stride;
        squares[i] = sfe_dot_floats(row, row, features);
    }
    for (size_t i = 0; i < batch->count; i++) {
        gains[i] = 1 / sqrtf(squares[i] + 1e-8f);
        overflowed |= !isfinite(squares[i]);
    }
    for (size_t i = 0; i < batch->count; i++) {
        float *row = batch->out + i * batch->out_stride;
        const float gain = gains[i];
#pragma omp simd
        for (size_t j = 0; j < features; j++)
            row[j] *= gain;
    }
    return !overflowed;
}

/* The floats in a row between two layers. */
static size_t between_width(const sfe_layer *layers, size_t count) {
    size_t widest = 0;
    for (size_t i = 0; i + 1 < count; i++)
        widest = sfe_max(widest, layers[i].features);
    return sfe_round_up(widest, SFE_PANEL);
}

size_t sfe_encoder_scratch(const sfe_layer *layers, size_t count) {
    size_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = sfe_max(most, layers[i].scratch);
    return 2 * between_width(layers, count) * sizeof(float) + most;
}

/* The layers under the top one write in turn to two halves at the start of the scratch. */
static bool run_layers(const sfe_layer *layers, size_t count, sfe_form form, const sfe_batch *batch,
                       sfe_error *error) {
    const size_t half = batch->count * between_width(layers, count);
    float *between = batch->scratch;
    sfe_batch step = *batch;
    step.scratch = between + 2 * half;
    for (size_t i = 0; i < count; i++) {
        const sfe_layer *layer = &layers[i];
        const bool is_top = i + 1 == count;
        step.out = is_top ? batch->out : between + i % 2 * half;
        step.out_stride = is_top ? batch->out_stride : layer->features;
        layer->kind->apply(layer, &step);
        /* Loading cannot rule out overflow: FISTA may diverge, and layers multiply their gains. */
        if (!(layer->kind->is_normalised ? normalise : is_finite)(&step, layer->features))
            return sfe_fail(error, SFE_E_MODEL, "layer %zu of the model overflows on this input",
                            i);
        step.in = step.out;
        step.in_stride = step.out_stride;
        if (is_top || !layers[i + 1].kind->reads_split)
            sfe_apply_form(layer, is_top ? form : SFE_FORM_ABSOLUTE, &step);
    }
    return true;
}

bool sfe_encode(const sfe_layer *layers, size_t count, sfe_form form, const sfe_batch *batch,
                sfe_error *error) {
    for (size_t row = 0; row < batch->count; row += SFE_ENCODER_ROWS) {
        sfe_batch part = *batch;
        part.count = sfe_min(SFE_ENCODER_ROWS, batch->count - row);
        part.in += row * batch->in_stride;
        part.out += row * batch->out_stride;
        part.histories = batch->histories ? batch->histories + row : NULL;
        if (!run_layers(layers, count, form, &part, error))
            return false;
    }
    return true;
}
