#include "model/train/supervised/network.h"

#include <math.h>

/* How many a sparse product takes at once, so that its dense rows fit the first-level cache. */
enum { FEATURES_FORWARD = 32, FEATURES_BACK = 8, EXAMPLES_AT_ONCE = 60 };

static size_t widest_row(const sfe_network *network) {
    size_t widest = 0;
    for (size_t m = 0; m <= network->layers; m++)
        widest = sfe_max(widest, network->linears[m].stride);
    return widest;
}

bool sfe_network_open(sfe_network *network, sfe_arena *arena, size_t inputs, const size_t *features,
                      size_t layers, size_t states, sfe_error *error) {
    network->layers = layers;
    network->window_stride = sfe_stride_for(inputs + 1);
    network->kernel = sfe_kernel_choose(error);
    if (!network->kernel)
        return false;
    for (size_t m = 0; m <= layers; m++) {
        sfe_linear *linear = &network->linears[m];
        const size_t outputs = m < layers ? features[m] : states;
        *linear = (sfe_linear){.inputs = inputs,
                               .outputs = outputs,
                               .stride = sfe_stride_for(outputs),
                               .offset = network->size};
        network->size += (inputs + 1) * linear->stride;
        inputs = 2 * outputs;
    }
    network->weights = sfe_arena_allocate(arena, network->size, sizeof(float));
    network->zeros = sfe_arena_allocate(arena, widest_row(network), sizeof(float));
    return sfe_arena_check(arena, error);
}

static void *allocate_rows(sfe_arena *arena, size_t width, size_t size) {
    return sfe_arena_allocate(arena, SFE_BATCH_TILE_ROWS * width, size);
}

void sfe_batch_tile_open(sfe_batch_tile *tile, sfe_arena *arena, const sfe_network *network) {
    for (size_t m = 0; m <= network->layers; m++)
        tile->responses[m] = allocate_rows(arena, network->linears[m].stride, sizeof(float));
    for (size_t m = 0; m < network->layers; m++) {
        tile->split_values[m] =
            allocate_rows(arena, network->linears[m].outputs, sizeof(sfe_entry));
        tile->is_negative[m] = allocate_rows(arena, network->linears[m].outputs, sizeof(bool));
    }
    tile->windows = allocate_rows(arena, network->window_stride, sizeof(float));
    for (size_t i = 0; tile->windows && i < SFE_BATCH_TILE_ROWS; i++)
        tile->windows[i * network->window_stride + network->linears[0].inputs] = 1;
    tile->gradients = allocate_rows(arena, widest_row(network), sizeof(sfe_entry));
    tile->from_sparsity = allocate_rows(arena, widest_row(network), sizeof(float));
    tile->scratch = sfe_arena_allocate(arena, 2 * widest_row(network), sizeof(float));
}

static sfe_block responses_of(const sfe_network *network, const sfe_batch_tile *tile, size_t m) {
    return (sfe_block){.values = tile->responses[m],
                       .rows = tile->rows,
                       .columns = network->linears[m].outputs,
                       .stride = network->linears[m].stride};
}

static void project_windows(const sfe_network *network, const sfe_batch_tile *tile) {
    const sfe_linear *linear = network->linears;
    network->kernel->multiply(&(sfe_gemm_args){.rows = tile->rows,
                                               .depth = linear->inputs,
                                               .columns = linear->outputs,
                                               .left = tile->windows,
                                               .left_row = network->window_stride,
                                               .left_step = 1,
                                               .right = network->weights,
                                               .right_panel = SFE_PANEL,
                                               .right_step = linear->stride,
                                               .start = sfe_network_row(network, 0, linear->inputs),
                                               .out = tile->responses[0],
                                               .out_row = linear->stride});
}

static void project_split_values(const sfe_network *network, const sfe_batch_tile *tile, size_t m) {
    const sfe_linear *linear = &network->linears[m];
    const size_t features = linear->inputs / 2;
    const float *bias = sfe_network_row(network, m, linear->inputs);
    uint8_t counts[SFE_BATCH_TILE_ROWS];
    for (size_t j = 0; j < features; j += FEATURES_FORWARD) {
        memset(counts, (int)sfe_min(FEATURES_FORWARD, features - j), sizeof counts);
        network->kernel->multiply_sparse(&(sfe_sparse_args){.rows = tile->rows,
                                                            .columns = linear->outputs,
                                                            .left = tile->split_values[m - 1] + j,
                                                            .left_row = features,
                                                            .counts = counts,
                                                            .right = sfe_network_row(network, m, 0),
                                                            .start = j ? tile->responses[m] : bias,
                                                            .start_row = j ? linear->stride : 0,
                                                            .out = tile->responses[m],
                                                            .out_row = linear->stride});
    }
}

SFE_VECTORISED static void activate(const sfe_network *network, sfe_batch_tile *tile, size_t m) {
    const sfe_block u = responses_of(network, tile, m);
    const float root = sqrtf((float)u.columns);
    const uint32_t stride = (uint32_t)network->linears[m + 1].stride;
    for (size_t i = 0; i < u.rows; i++) {
        const float *restrict row = sfe_block_row(u, i);
        sfe_entry *restrict split_values = tile->split_values[m] + i * u.columns;
        bool *restrict is_negative = tile->is_negative[m] + i * u.columns;
        tile->gains[m][i] = 1 / sqrtf(sfe_dot_floats(row, row, u.columns) + 1e-8f);
        const float gain = root * tile->gains[m][i];
        for (size_t j = 0; j < u.columns; j++) {
            is_negative[j] = row[j] < 0;
            split_values[j].value = gain * fabsf(row[j]);
            split_values[j].offset = (2 * (uint32_t)j + is_negative[j]) * stride;
        }
    }
}

void sfe_network_forward(const sfe_network *network, sfe_objective_terms terms,
                         sfe_batch_tile *tile) {
    project_windows(network, tile);
    for (size_t m = 0; m < terms.last; m++) {
        activate(network, tile, m);
        project_split_values(network, tile, m + 1);
    }
    tile->cross_entropy = tile->sparse_filtering = tile->right = 0;
    if (terms.last == network->layers)
        tile->cross_entropy =
            sfe_cross_entropy(responses_of(network, tile, terms.last), tile->states, &tile->right);
    if (terms.sparsity > 0) {
        const sfe_block u = responses_of(network, tile, sfe_min(terms.last, network->layers - 1));
        const double weight = terms.sparsity / sqrt((double)u.columns);
        tile->sparse_filtering = weight * sfe_sparse_filtering_cost(
                                              u, (float)weight, tile->from_sparsity, tile->scratch);
    }
}

static void project_back(const sfe_network *network, const sfe_batch_tile *tile, size_t m) {
    const sfe_linear *linear = &network->linears[m];
    const size_t features = linear->inputs / 2;
    uint8_t counts[SFE_BATCH_TILE_ROWS];
    memcpy(tile->gradients, tile->split_values[m - 1],
           tile->rows * features * sizeof *tile->gradients);
    for (size_t j = 0; j < features; j += FEATURES_BACK) {
        memset(counts, (int)sfe_min(FEATURES_BACK, features - j), sizeof counts);
        network->kernel->sample_product(&(sfe_sparse_args){.rows = tile->rows,
                                                           .columns = linear->outputs,
                                                           .left = tile->gradients + j,
                                                           .left_row = features,
                                                           .counts = counts,
                                                           .right = sfe_network_row(network, m, 0),
                                                           .start = tile->responses[m],
                                                           .start_row = linear->stride});
    }
}

/* Back through the split, and then through the normalising, which removes the part along u. */
SFE_VECTORISED static void activate_back(const sfe_network *network, const sfe_batch_tile *tile,
                                         size_t m, bool adds_sparsity) {
    const sfe_block u = responses_of(network, tile, m);
    const float root = sqrtf((float)u.columns);
    for (size_t i = 0; i < u.rows; i++) {
        float *restrict row = sfe_block_row(u, i);
        float *restrict gradients = tile->scratch;
        const sfe_entry *restrict from_above = tile->gradients + i * u.columns;
        const float *restrict more =
            adds_sparsity ? tile->from_sparsity + i * u.stride : network->zeros;
        for (size_t j = 0; j < u.columns; j++)
            gradients[j] = copysignf(1, row[j]) * from_above[j].value;
        const float gain = tile->gains[m][i];
        const float along = sfe_dot_floats(row, gradients, u.columns) * gain * gain;
        for (size_t j = 0; j < u.columns; j++)
            row[j] = root * gain * (gradients[j] - along * row[j]) + more[j];
    }
}

void sfe_network_backward(const sfe_network *network, sfe_objective_terms terms,
                          sfe_batch_tile *tile) {
    const sfe_block last = responses_of(network, tile, terms.last);
    for (size_t i = 0; terms.last < network->layers && i < last.rows; i++)
        memcpy(sfe_block_row(last, i), tile->from_sparsity + i * last.stride,
               last.columns * sizeof(float));
    for (size_t m = terms.last; m > terms.first; m--) {
        project_back(network, tile, m);
        activate_back(network, tile, m - 1, m == network->layers && terms.sparsity > 0);
    }
}

static void add_window_gradient(const sfe_network *network, const sfe_batch_tile *tile,
                                sfe_weight_rows rows, float *out) {
    const sfe_linear *linear = network->linears;
    network->kernel->multiply(&(sfe_gemm_args){.rows = rows.count,
                                               .depth = tile->rows,
                                               .columns = linear->outputs,
                                               .left = tile->windows + rows.first,
                                               .left_row = 1,
                                               .left_step = network->window_stride,
                                               .right = tile->responses[0],
                                               .right_panel = SFE_PANEL,
                                               .right_step = linear->stride,
                                               .start = out,
                                               .start_row = linear->stride,
                                               .out = out,
                                               .out_row = linear->stride});
}

/* Lists for each row of weights the examples that used it, from `first`. */
static void add_split_gradient(const sfe_network *network, const sfe_batch_tile *tile, size_t first,
                               sfe_weight_rows rows, float *out) {
    const sfe_linear *linear = &network->linears[rows.linear];
    const size_t features = linear->inputs / 2,
                 stop = sfe_min(first + EXAMPLES_AT_ONCE, tile->rows);
    sfe_entry users[SFE_MAX_WEIGHT_ROWS][EXAMPLES_AT_ONCE];
    uint8_t counts[SFE_MAX_WEIGHT_ROWS] = {0};
    for (size_t i = first; i < stop; i++) {
        const size_t start = i * features + rows.first / 2;
        const sfe_entry *split_values = tile->split_values[rows.linear - 1] + start;
        const bool *is_negative = tile->is_negative[rows.linear - 1] + start;
        const uint32_t offset = (uint32_t)(i * linear->stride);
        for (size_t j = 0; j < rows.count / 2; j++) {
            const size_t row = 2 * j + is_negative[j];
            users[row][counts[row]++] =
                (sfe_entry){.value = split_values[j].value, .offset = offset};
        }
        /* An odd row at the end is the bias. */
        if (rows.count % 2)
            users[rows.count - 1][counts[rows.count - 1]++] =
                (sfe_entry){.value = 1, .offset = offset};
    }
    network->kernel->multiply_sparse(&(sfe_sparse_args){.rows = rows.count,
                                                        .columns = linear->outputs,
                                                        .left = *users,
                                                        .left_row = EXAMPLES_AT_ONCE,
                                                        .counts = counts,
                                                        .right = tile->responses[rows.linear],
                                                        .start = out,
                                                        .start_row = linear->stride,
                                                        .out = out,
                                                        .out_row = linear->stride});
}

void sfe_network_gradient(const sfe_network *network, const sfe_batch_tile *tiles,
                          size_t tile_count, sfe_weight_rows rows, float *gradient) {
    const sfe_linear *linear = &network->linears[rows.linear];
    float *out = gradient + linear->offset + rows.first * linear->stride;
    memset(out, 0, rows.count * linear->stride * sizeof *out);
    for (const sfe_batch_tile *tile = tiles; tile < tiles + tile_count; tile++) {
        if (rows.linear == 0)
            add_window_gradient(network, tile, rows, out);
        for (size_t i = 0; rows.linear > 0 && i < tile->rows; i += EXAMPLES_AT_ONCE)
            add_split_gradient(network, tile, i, rows, out);
    }
}
