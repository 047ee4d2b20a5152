/* A layer that remembers: it reads the split features below at this frame and at one earlier frame.
 * Both are rounded to the same fixed step, so a row is rounded once, and one product takes both. */
#include "model/encoder/layer/layer.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

/* The largest value that rounding keeps, as a multiple of the RMS of a row of unit length. */
static const float largest_value = 6;

/* A stream's last `delay` rounded rows. */
typedef struct {
    size_t oldest;
    sfe_int8_group rows[];
} delay_line;

static size_t features_below(const sfe_layer *layer) {
    return layer->inputs / 2;
}

static size_t row_groups(const sfe_layer *layer) {
    return sfe_divide_up(features_below(layer), SFE_GROUP);
}

static bool load_delay(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    const sfe_tensor *tensor = sfe_layer_tensor(source, "delay", SFE_VECTOR, 1, error);
    if (!tensor)
        return false;
    const float delay = tensor->values[0];
    if (delay < 1 || delay > SFE_MAX_DELAY || delay != floorf(delay))
        return sfe_fail(error, SFE_E_MODEL, "%s is not a whole number from 1 to %d", tensor->name,
                        SFE_MAX_DELAY);
    layer->delay = (size_t)delay;
    const size_t rows_size = layer->delay * row_groups(layer) * sizeof(sfe_int8_group);
    layer->history_offset = source->history_size;
    source->history_size += sizeof(delay_line) + rows_size;
    return true;
}

/* The product sees one row of twice the width: this frame's groups, and then the earlier one's. */
static bool load(sfe_layer *layer, sfe_layer_source *source, sfe_error *error) {
    if (!load_delay(layer, source, error))
        return false;
    const sfe_tensor *past =
        sfe_layer_tensor(source, "past_weights", layer->features, layer->inputs, error);
    if (!past)
        return false;
    const float *bias = sfe_layer_vector(layer, source, "bias", error);
    if (!bias)
        return false;
    const size_t below = features_below(layer), padded = row_groups(layer) * SFE_GROUP;
    layer->split_affine = sfe_split_affine_open(source->kernel, 2 * padded, layer->features, error);
    if (!layer->split_affine)
        return false;
    float *joined = sfe_allocated(calloc(4 * padded, sizeof *joined), error);
    if (!joined)
        return false;
    const float *taps[] = {source->weights->values, past->values};
    for (size_t j = 0; j < layer->features; j++) {
        for (size_t half = 0; half < 2; half++)
            for (size_t tap = 0; tap < 2; tap++)
                memcpy(joined + (2 * half + tap) * padded, taps[tap] + (2 * j + half) * below,
                       below * sizeof *joined);
        sfe_split_affine_set(layer->split_affine, j, joined, bias[j]);
    }
    free(joined);
    return true;
}

/* Puts the row of `delay` frames ago after `row`, which takes its place in the line. */
static void pass_through_line(const sfe_layer *layer, char *history, sfe_int8_group *row) {
    delay_line *line = (delay_line *)(history + layer->history_offset);
    const size_t groups = row_groups(layer);
    sfe_int8_group *oldest = line->rows + line->oldest * groups;
    memcpy(row + groups, oldest, groups * sizeof *row);
    memcpy(oldest, row, groups * sizeof *row);
    line->oldest = (line->oldest + 1) % layer->delay;
}

SFE_VECTORISED static void add_residual(const sfe_batch *batch, size_t features) {
    for (size_t i = 0; i < batch->count; i++) {
        const float *restrict in = batch->in + i * batch->in_stride;
        float *restrict out = batch->out + i * batch->out_stride;
        for (size_t j = 0; j < features; j++)
            out[j] += in[j];
    }
}

static bool apply(const sfe_layer *layer, const sfe_batch *batch, sfe_error *error) {
    const size_t below = features_below(layer);
    const float step = fminf(largest_value / sqrtf((float)below), 1) / SFE_LARGEST_INT8;
    sfe_rounded_rows rounded;
    if (!sfe_rounded_rows_open(&rounded, layer->split_affine, batch->count, error))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        sfe_int8_group *row =
            sfe_rounded_rows_set(&rounded, i, batch->in + i * batch->in_stride, below, step);
        pass_through_line(layer, batch->histories[i], row);
    }
    sfe_split_affine_finish(layer->split_affine, &rounded, batch);
    if (below == layer->features)
        add_residual(batch, below);
    sfe_normalise_rows(batch, layer->features);
    return true;
}

const sfe_layer_kind sfe_layer_time_delay = {
    .name = "time-delay", .is_signed = true, .reads_split = true, .load = load, .apply = apply};
