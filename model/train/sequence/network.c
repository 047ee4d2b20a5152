#include "model/train/sequence/network.h"

#include <assert.h>
#include <math.h>

static_assert(SFE_MAX_DELAY <= SFE_CHUNK_FRAMES, "a chunk holds all that the next one reads");

/* How many a sparse product takes at once, so that its dense rows fit the first-level cache. */
enum { FEATURES_AT_ONCE = 32 };

bool sfe_network_open(sfe_network *network, sfe_arena *arena, const sfe_network_shape *shape,
                      sfe_error *error) {
    network->layers = shape->layers;
    network->window_stride = sfe_stride_for(shape->inputs);
    network->kernel = sfe_kernel_choose(error);
    if (!network->kernel)
        return false;
    for (size_t m = 0, inputs = shape->inputs; m <= shape->layers; m++) {
        sfe_linear *linear = &network->linears[m];
        const size_t outputs = m < shape->layers ? shape->features[m] : shape->outputs;
        const size_t delay = m < shape->layers ? shape->delays[m] : 0;
        *linear = (sfe_linear){.inputs = inputs,
                               .outputs = outputs,
                               .delay = delay,
                               .taps = delay ? 2 : 1,
                               .has_residual = delay && inputs == 2 * outputs,
                               .stride = sfe_stride_for(outputs),
                               .offset = network->size};
        network->size += (sfe_linear_rows(linear) + 1) * linear->stride;
        network->widest_stride = sfe_max(network->widest_stride, linear->stride);
        inputs = 2 * outputs;
    }
    network->weights = sfe_arena_allocate(arena, network->size, sizeof(float));
    return sfe_arena_check(arena, error);
}

/* Returns a chunk's rows, with room for `earlier` more items before them; or NULL. */
static void *allocate_rows(sfe_arena *arena, size_t earlier, size_t width, size_t size) {
    char *block = sfe_arena_allocate(arena, earlier + SFE_CHUNK_ROWS * width, size);
    return block ? block + earlier * size : NULL;
}

void sfe_chunk_open(sfe_chunk *chunk, sfe_arena *arena, const sfe_network *network) {
    const sfe_linear *linears = network->linears;
    size_t widest_layer = 0;
    for (size_t m = 0; m <= network->layers; m++)
        chunk->responses[m] = allocate_rows(arena, 0, linears[m].stride, sizeof(float));
    for (size_t m = 0; m < network->layers; m++) {
        const size_t lag = sfe_tap_lag(&linears[m + 1], 1);
        chunk->split_values[m] = allocate_rows(arena, lag, linears[m].outputs, sizeof(sfe_entry));
        chunk->is_negative[m] = allocate_rows(arena, lag, linears[m].outputs, sizeof(bool));
        widest_layer = sfe_max(widest_layer, linears[m].outputs);
    }
    chunk->windows = allocate_rows(arena, 0, network->window_stride, sizeof(float));
    for (size_t tap = 0; tap < SFE_COUNT(chunk->gradients); tap++)
        chunk->gradients[tap] = allocate_rows(arena, 0, widest_layer, sizeof(sfe_entry));
    chunk->scratch = sfe_arena_allocate(arena, 2 * network->widest_stride, sizeof(float));
}

void sfe_chunk_restart(sfe_chunk *chunk, const sfe_network *network) {
    for (size_t m = 0; m < network->layers; m++) {
        const size_t count = SFE_CHUNK_ROWS * network->linears[m].outputs;
        memset(chunk->split_values[m], 0, count * sizeof(sfe_entry));
        memset(chunk->is_negative[m], 0, count * sizeof(bool));
    }
}

/* A layer's last rows become the earlier ones, so no frame is computed twice. */
static void carry_over(const sfe_network *network, const sfe_chunk *chunk, size_t m) {
    const size_t lag = sfe_tap_lag(&network->linears[m + 1], 1);
    const size_t last = SFE_CHUNK_ROWS * network->linears[m].outputs - lag;
    memcpy(chunk->split_values[m] - lag, chunk->split_values[m] + last, lag * sizeof(sfe_entry));
    memcpy(chunk->is_negative[m] - lag, chunk->is_negative[m] + last, lag * sizeof(bool));
}

static void project_windows(const sfe_network *network, const sfe_chunk *chunk) {
    const sfe_linear *linear = network->linears;
    network->kernel->multiply(&(sfe_gemm_args){.rows = SFE_CHUNK_ROWS,
                                               .depth = linear->inputs,
                                               .columns = linear->outputs,
                                               .left = chunk->windows,
                                               .left_row = network->window_stride,
                                               .left_step = 1,
                                               .right = network->weights,
                                               .right_panel = SFE_PANEL,
                                               .right_step = linear->stride,
                                               .start = sfe_network_bias(network, 0),
                                               .out = chunk->responses[0],
                                               .out_row = linear->stride});
}

/* Splits a layer's responses, and starts those above it with their bias and any residual. */
SFE_VECTORISED static void activate(const sfe_network *network, sfe_chunk *chunk, size_t m) {
    const sfe_linear *above = &network->linears[m + 1];
    const size_t features = network->linears[m].outputs;
    const float root = sqrtf((float)features);
    const uint32_t stride = (uint32_t)above->stride;
    for (size_t i = 0; i < SFE_CHUNK_ROWS; i++) {
        const float *restrict row = chunk->responses[m] + i * network->linears[m].stride;
        sfe_entry *restrict split_values = chunk->split_values[m] + i * features;
        bool *restrict is_negative = chunk->is_negative[m] + i * features;
        chunk->gains[m][i] = 1 / sqrtf(sfe_dot_floats(row, row, features) + 1e-8f);
        const float gain = root * chunk->gains[m][i];
        for (size_t j = 0; j < features; j++) {
            is_negative[j] = row[j] < 0;
            split_values[j].value = gain * fabsf(row[j]);
            split_values[j].offset = (2 * (uint32_t)j + is_negative[j]) * stride;
        }
        float *restrict next = chunk->responses[m + 1] + i * above->stride;
        memcpy(next, sfe_network_bias(network, m + 1), above->stride * sizeof *next);
        for (size_t j = 0; j < (above->has_residual ? features : 0); j++)
            next[j] += gain * row[j];
    }
}

static void add_tap(const sfe_network *network, const sfe_chunk *chunk, size_t m, size_t tap) {
    const sfe_linear *linear = &network->linears[m];
    const size_t features = linear->inputs / 2;
    sfe_entry *split_values = chunk->split_values[m - 1] - sfe_tap_lag(linear, tap);
    uint8_t counts[SFE_CHUNK_ROWS];
    for (size_t j = 0; j < features; j += FEATURES_AT_ONCE) {
        memset(counts, (int)sfe_min(FEATURES_AT_ONCE, features - j), sizeof counts);
        network->kernel->multiply_sparse(
            &(sfe_sparse_args){.rows = SFE_CHUNK_ROWS,
                               .columns = linear->outputs,
                               .left = split_values + j,
                               .left_row = features,
                               .counts = counts,
                               .right = sfe_network_row(network, m, tap * linear->inputs),
                               .start = chunk->responses[m],
                               .start_row = linear->stride,
                               .out = chunk->responses[m],
                               .out_row = linear->stride});
    }
}

void sfe_network_forward(const sfe_network *network, size_t last, sfe_chunk *chunk) {
    project_windows(network, chunk);
    for (size_t m = 0; m < last; m++) {
        carry_over(network, chunk, m);
        activate(network, chunk, m);
        for (size_t tap = 0; tap < network->linears[m + 1].taps; tap++)
            add_tap(network, chunk, m + 1, tap);
    }
}
