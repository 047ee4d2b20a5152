#include "model/train/supervised/network.h"

#include <math.h>
#include <stdlib.h>

float *sfe_aligned_floats(size_t count, sfe_error *error) {
    const size_t size = sfe_round_up(count * sizeof(float), 64);
    float *values = sfe_allocated(aligned_alloc(64, size), error);
    return values ? memset(values, 0, size) : NULL;
}

/* An odd number of cache lines, so that a column's rows do not compete for a set of the cache. */
static size_t stride_for(size_t width) {
    return (sfe_divide_up(width, SFE_PANEL) | 1) * SFE_PANEL;
}

static size_t widest_row(const sfe_network *network) {
    size_t widest = 0;
    for (size_t m = 0; m <= network->layers; m++)
        widest = sfe_max(widest, sfe_max(network->maps[m].input_stride, network->maps[m].stride));
    return widest;
}

bool sfe_network_open(sfe_network *network, size_t inputs, const size_t *features, size_t layers,
                      size_t states, sfe_error *error) {
    network->layers = layers;
    network->kernel = sfe_kernel_choose(error);
    if (!network->kernel)
        return false;
    for (size_t m = 0; m <= layers; m++) {
        sfe_dense *map = &network->maps[m];
        const size_t outputs = m < layers ? features[m] : states;
        *map = (sfe_dense){.inputs = inputs,
                           .outputs = outputs,
                           .input_stride = stride_for(inputs + 1),
                           .stride = stride_for(outputs),
                           .offset = network->size};
        network->size += (inputs + 1) * map->stride;
        inputs = 2 * outputs;
        if (m == 0)
            continue;
        map->transposed = sfe_aligned_floats(outputs * map->input_stride, error);
        if (!map->transposed)
            return false;
    }
    network->weights = sfe_aligned_floats(network->size, error);
    network->zeros = sfe_aligned_floats(widest_row(network), error);
    return network->weights && network->zeros;
}

void sfe_network_free(sfe_network *network) {
    for (size_t m = 0; m < SFE_MAX_MAPS; m++)
        free(network->maps[m].transposed);
    free(network->weights);
    free(network->zeros);
}

void sfe_network_transpose(const sfe_network *network, sfe_weight_rows rows) {
    const sfe_dense *map = &network->maps[rows.map];
    const float *from = sfe_network_row(network, rows.map, rows.first);
    for (size_t j = 0; map->transposed && j < map->outputs; j++) {
        float *to = map->transposed + j * map->input_stride + rows.first;
        for (size_t k = 0; k < rows.count; k++)
            to[k] = from[k * map->stride + j];
    }
}

bool sfe_batch_tile_open(sfe_batch_tile *tile, const sfe_network *network, sfe_error *error) {
    for (size_t m = 0; m <= network->layers; m++) {
        const sfe_dense *map = &network->maps[m];
        tile->inputs[m] = sfe_aligned_floats(SFE_BATCH_TILE_ROWS * map->input_stride, error);
        tile->responses[m] = sfe_aligned_floats(SFE_BATCH_TILE_ROWS * map->stride, error);
        if (!tile->inputs[m] || !tile->responses[m])
            return false;
        for (size_t i = 0; i < SFE_BATCH_TILE_ROWS; i++)
            tile->inputs[m][i * map->input_stride + map->inputs] = 1;
    }
    tile->from_above = sfe_aligned_floats(SFE_BATCH_TILE_ROWS * widest_row(network), error);
    tile->from_sparsity = sfe_aligned_floats(SFE_BATCH_TILE_ROWS * widest_row(network), error);
    return tile->from_above && tile->from_sparsity;
}

void sfe_batch_tile_free(sfe_batch_tile *tile) {
    for (size_t m = 0; m < SFE_MAX_MAPS; m++) {
        free(tile->inputs[m]);
        free(tile->responses[m]);
    }
    free(tile->from_above);
    free(tile->from_sparsity);
}

static sfe_block responses_of(const sfe_network *network, const sfe_batch_tile *tile, size_t m) {
    return (sfe_block){.values = tile->responses[m],
                       .rows = tile->rows,
                       .columns = network->maps[m].outputs,
                       .stride = network->maps[m].stride};
}

static void project(const sfe_network *network, const sfe_batch_tile *tile, size_t m) {
    const sfe_dense *map = &network->maps[m];
    network->kernel->multiply(&(sfe_gemm_args){.rows = tile->rows,
                                               .depth = map->inputs,
                                               .columns = map->outputs,
                                               .left = tile->inputs[m],
                                               .left_row = map->input_stride,
                                               .left_step = 1,
                                               .right = sfe_network_row(network, m, 0),
                                               .right_panel = SFE_PANEL,
                                               .right_step = map->stride,
                                               .start = sfe_network_row(network, m, map->inputs),
                                               .out = tile->responses[m],
                                               .out_row = map->stride});
}

SFE_VECTORISED static void activate(const sfe_network *network, sfe_batch_tile *tile, size_t m) {
    const sfe_block u = responses_of(network, tile, m);
    const float root = sqrtf((float)u.columns);
    for (size_t i = 0; i < u.rows; i++) {
        const float *restrict row = sfe_block_row(u, i);
        float *restrict out = tile->inputs[m + 1] + i * network->maps[m + 1].input_stride;
        tile->gains[m][i] = 1 / sqrtf(sfe_dot_floats(row, row, u.columns) + 1e-8f);
        const float gain = root * tile->gains[m][i];
#pragma omp simd
        for (size_t j = 0; j < u.columns; j++) {
            const float value = gain * row[j], positive = value > 0 ? value : 0;
            out[j] = positive;
            out[u.columns + j] = positive - value;
        }
    }
}

void sfe_network_forward(const sfe_network *network, sfe_objective_terms terms,
                         sfe_batch_tile *tile) {
    for (size_t m = 0; m <= terms.last; m++) {
        project(network, tile, m);
        if (m < terms.last)
            activate(network, tile, m);
    }
    tile->cross_entropy = tile->sparse_filtering = tile->right = 0;
    if (terms.last == network->layers)
        tile->cross_entropy =
            sfe_cross_entropy(responses_of(network, tile, terms.last), tile->states, &tile->right);
    if (terms.sparsity > 0) {
        const sfe_block u = responses_of(network, tile, sfe_min(terms.last, network->layers - 1));
        const double weight = terms.sparsity / sqrt((double)u.columns);
        tile->sparse_filtering =
            weight *
            sfe_sparse_filtering_cost(u, (float)weight, tile->from_sparsity, tile->from_above);
    }
}

static void project_back(const sfe_network *network, const sfe_batch_tile *tile, size_t m) {
    const sfe_dense *map = &network->maps[m];
    network->kernel->multiply(&(sfe_gemm_args){.rows = tile->rows,
                                               .depth = map->outputs,
                                               .columns = map->inputs,
                                               .left = tile->responses[m],
                                               .left_row = map->stride,
                                               .left_step = 1,
                                               .right = map->transposed,
                                               .right_panel = SFE_PANEL,
                                               .right_step = map->input_stride,
                                               .start = network->zeros,
                                               .out = tile->from_above,
                                               .out_row = map->input_stride});
}

/* Back through the split, and then through the normalising, which removes the part along u. */
SFE_VECTORISED static void activate_back(const sfe_network *network, const sfe_batch_tile *tile,
                                         size_t m, bool adds_sparsity) {
    const sfe_block u = responses_of(network, tile, m);
    const float root = sqrtf((float)u.columns);
    for (size_t i = 0; i < u.rows; i++) {
        float *restrict row = sfe_block_row(u, i);
        float *restrict slopes = tile->from_above + i * network->maps[m + 1].input_stride;
        const float *restrict more =
            adds_sparsity ? tile->from_sparsity + i * u.stride : network->zeros;
#pragma omp simd
        for (size_t j = 0; j < u.columns; j++) {
            const float positive = slopes[j], negative = -slopes[u.columns + j];
            slopes[j] = row[j] > 0 ? positive : negative;
        }
        const float gain = tile->gains[m][i];
        const float along = sfe_dot_floats(row, slopes, u.columns) * gain * gain;
        for (size_t j = 0; j < u.columns; j++)
            row[j] = root * gain * (slopes[j] - along * row[j]) + more[j];
    }
}

void sfe_network_backward(const sfe_network *network, sfe_objective_terms terms,
                          sfe_batch_tile *tile) {
    if (terms.last < network->layers)
        memcpy(tile->responses[terms.last], tile->from_sparsity,
               tile->rows * network->maps[terms.last].stride * sizeof(float));
    for (size_t m = terms.last; m > terms.first; m--) {
        project_back(network, tile, m);
        activate_back(network, tile, m - 1, m == network->layers && terms.sparsity > 0);
    }
}

void sfe_network_gradient(const sfe_network *network, const sfe_batch_tile *tiles,
                          size_t tile_count, sfe_weight_rows rows, float *gradient) {
    const sfe_dense *map = &network->maps[rows.map];
    float *out = gradient + map->offset + rows.first * map->stride;
    for (size_t t = 0; t < tile_count; t++)
        network->kernel->multiply(&(sfe_gemm_args){.rows = rows.count,
                                                   .depth = tiles[t].rows,
                                                   .columns = map->outputs,
                                                   .left = tiles[t].inputs[rows.map] + rows.first,
                                                   .left_row = 1,
                                                   .left_step = map->input_stride,
                                                   .right = tiles[t].responses[rows.map],
                                                   .right_panel = SFE_PANEL,
                                                   .right_step = map->stride,
                                                   .start = t ? out : network->zeros,
                                                   .start_row = t ? map->stride : 0,
                                                   .out = out,
                                                   .out_row = map->stride});
}
