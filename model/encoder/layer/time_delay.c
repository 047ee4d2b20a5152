/* A layer that remembers: it reads the split features below at this frame and at one earlier frame.
 * Both are rounded to the same fixed step, so a row is rounded once, and one product takes both. */
#include "model/encoder/layer/layer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The largest value that rounding keeps, as a multiple of the RMS of a row of unit length. */
static const float largest_value = 6;

/* A stream's last `delay` rounded rows. */
typedef struct {
    size_t oldest;
    int8_t rows[];
} delay_line;

static size_t features_below(const sfe_layer *layer) {
    return layer->inputs / 2;
}

static size_t padded_below(const sfe_layer *layer) {
    return sfe_round_up(features_below(layer), SFE_INT8_STEP);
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
    const size_t rows_size = layer->delay * padded_below(layer);
    layer->history_offset = source->history_size;
    source->history_size += sizeof(delay_line) + rows_size;
    return true;
}

/* The product sees one row of twice the width: this frame's values, and then the earlier one's. */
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
    const size_t below = features_below(layer), padded = padded_below(layer);
    layer->split_affine = sfe_split_affine_open(source->kernel, 2 * padded, layer->features, error);
    if (!layer->split_affine)
        return false;
    layer->scratch = sfe_split_affine_scratch(layer->split_affine);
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
static void pass_through_line(const sfe_layer *layer, char *history, int8_t *row) {
    delay_line *line = (delay_line *)(history + layer->history_offset);
    const size_t size = padded_below(layer);
    int8_t *oldest = line->rows + line->oldest * size;
    for (size_t k = 0; k < size; k += SFE_INT8_STEP) {
        memcpy(row + size + k, oldest + k, SFE_INT8_STEP);
        memcpy(oldest + k, row + k, SFE_INT8_STEP);
    }
    line->oldest = line->oldest + 1 < layer->delay ? line->oldest + 1 : 0;
}

static void apply(const sfe_layer *layer, const sfe_batch *batch) {
    const size_t below = features_below(layer);
    const float step = fminf(largest_value / sqrtf((float)below), 1) / SFE_LARGEST_INT8;
    const sfe_rounded_rows rounded =
        sfe_split_affine_round(layer->split_affine, batch, below, step);
    for (size_t i = 0; i < batch->count; i++)
        pass_through_line(layer, batch->histories[i], rounded.values + i * rounded.depth);
    sfe_split_affine_finish(layer->split_affine, &rounded, below == layer->features, batch);
}

const sfe_layer_kind sfe_layer_time_delay = {.name = "time-delay",
                                             .is_signed = true,
                                             .is_normalised = true,
                                             .reads_split = true,
                                             .load = load,
                                             .apply = apply};
