#include "model/train/supervised/network.h"

#include <math.h>
#include <stdlib.h>

/* How many a sparse product takes at once, so that its dense rows fit the first-level cache. */
enum { FEATURES_FORWARD = 32, FEATURES_BACK = 8, EXAMPLES_AT_ONCE = 60 };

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
        widest = sfe_max(widest, network->maps[m].stride);
    return widest;
}

bool sfe_network_open(sfe_network *network, size_t inputs, const size_t *features, size_t layers,
                      size_t states, sfe_error *error) {
    network->layers = layers;
    network->window_stride = stride_for(inputs + 1);
    network->kernel = sfe_kernel_choose(error);
    if (!network->kernel)
        return false;
    for (size_t m = 0; m <= layers; m++) {
        sfe_dense *map = &network->maps[m];
        const size_t outputs = m < layers ? features[m] : states;
        *map = (sfe_dense){.inputs = inputs,
                           .outputs = outputs,
                           .stride = stride_for(outputs),
                           .offset = network->size};
        network->size += (inputs + 1) * map->stride;
        inputs = 2 * outputs;
    }
    network->weights = sfe_aligned_floats(network->size, error);
    network->zeros = sfe_aligned_floats(widest_row(network), error);
    return network->weights && network->zeros;
}

void sfe_network_free(sfe_network *network) {
    free(network->weights);
    free(network->zeros);
}

static sfe_entry *allocate_entries(size_t features, sfe_error *error) {
    return sfe_allocated(malloc(SFE_BATCH_TILE_ROWS * features * sizeof(sfe_entry)), error);
}

bool sfe_batch_tile_open(sfe_batch_tile *tile, const sfe_network *network, sfe_error *error) {
    for (size_t m = 0; m <= network->layers; m++) {
        tile->responses[m] =
            sfe_aligned_floats(SFE_BATCH_TILE_ROWS * network->maps[m].stride, error);
        if (!tile->responses[m])
            return false;
    }
    for (size_t m = 0; m < network->layers; m++) {
        tile->halves[m] = allocate_entries(network->maps[m].outputs, error);
        if (!tile->halves[m])
            return false;
    }
    tile->windows = sfe_aligned_floats(SFE_BATCH_TILE_ROWS * network->window_stride, error);
    if (!tile->windows)
        return false;
    for (size_t i = 0; i < SFE_BATCH_TILE_ROWS; i++)
        tile->windows[i * network->window_stride + network->maps[0].inputs] = 1;
    tile->slopes = allocate_entries(widest_row(network), error);
    tile->from_sparsity = sfe_aligned_floats(SFE_BATCH_TILE_ROWS * widest_row(network), error);
    tile->scratch = sfe_aligned_floats(2 * widest_row(network), error);
    return tile->slopes && tile->from_sparsity && tile->scratch;
}

void sfe_batch_tile_free(sfe_batch_tile *tile) {
    for (size_t m = 0; m < SFE_MAX_MAPS; m++)
        free(tile->responses[m]);
    for (size_t m = 0; m < SFE_MAX_LAYERS; m++)
        free(tile->halves[m]);
    free(tile->windows);
    free(tile->slopes);
    free(tile->from_sparsity);
    free(tile->scratch);
}

static sfe_block responses_of(const sfe_network *network, const sfe_batch_tile *tile, size_t m) {
    return (sfe_block){.values = tile->responses[m],
                       .rows = tile->rows,
                       .columns = network->maps[m].outputs,
                       .stride = network->maps[m].stride};
}

static void project_windows(const sfe_network *network, const sfe_batch_tile *tile) {
    const sfe_dense *map = network->maps;
    network->kernel->multiply(&(sfe_gemm_args){.rows = tile->rows,
                                               .depth = map->inputs,
                                               .columns = map->outputs,
                                               .left = tile->windows,
                                               .left_row = network->window_stride,
                                               .left_step = 1,
                                               .right = network->weights,
                                               .right_panel = SFE_PANEL,
                                               .right_step = map->stride,
                                               .start = sfe_network_row(network, 0, map->inputs),
                                               .out = tile->responses[0],
                                               .out_row = map->stride});
}

static void project_halves(const sfe_network *network, const sfe_batch_tile *tile, size_t m) {
    const sfe_dense *map = &network->maps[m];
    const size_t features = map->inputs / 2;
    const float *bias = sfe_network_row(network, m, map->inputs);
    uint8_t counts[SFE_BATCH_TILE_ROWS];
    for (size_t j = 0; j < features; j += FEATURES_FORWARD) {
        memset(counts, (int)sfe_min(FEATURES_FORWARD, features - j), sizeof counts);
        network->kernel->multiply_sparse(&(sfe_sparse_args){.rows = tile->rows,
                                                            .columns = map->outputs,
                                                            .left = tile->halves[m - 1] + j,
                                                            .left_row = features,
                                                            .counts = counts,
                                                            .right = sfe_network_row(network, m, 0),
                                                            .start = j ? tile->responses[m] : bias,
                                                            .start_row = j ? map->stride : 0,
                                                            .out = tile->responses[m],
                                                            .out_row = map->stride});
    }
}

SFE_VECTORISED static void activate(const sfe_network *network, sfe_batch_tile *tile, size_t m) {
    const sfe_block u = responses_of(network, tile, m);
    const float root = sqrtf((float)u.columns);
    const uint32_t stride = (uint32_t)network->maps[m + 1].stride;
    for (size_t i = 0; i < u.rows; i++) {
        const float *restrict row = sfe_block_row(u, i);
        sfe_entry *restrict halves = tile->halves[m] + i * u.columns;
        tile->gains[m][i] = 1 / sqrtf(sfe_dot_floats(row, row, u.columns) + 1e-8f);
        const float gain = root * tile->gains[m][i];
        for (size_t j = 0; j < u.columns; j++) {
            halves[j].value = gain * fabsf(row[j]);
            halves[j].offset = (2 * (uint32_t)j + (row[j] < 0)) * stride;
        }
    }
}

void sfe_network_forward(const sfe_network *network, sfe_objective_terms terms,
                         sfe_batch_tile *tile) {
    project_windows(network, tile);
    for (size_t m = 0; m < terms.last; m++) {
        activate(network, tile, m);
        project_halves(network, tile, m + 1);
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
    const sfe_dense *map = &network->maps[m];
    const size_t features = map->inputs / 2;
    uint8_t counts[SFE_BATCH_TILE_ROWS];
    memcpy(tile->slopes, tile->halves[m - 1], tile->rows * features * sizeof *tile->slopes);
    for (size_t j = 0; j < features; j += FEATURES_BACK) {
        memset(counts, (int)sfe_min(FEATURES_BACK, features - j), sizeof counts);
        network->kernel->sample_product(&(sfe_sparse_args){.rows = tile->rows,
                                                           .columns = map->outputs,
                                                           .left = tile->slopes + j,
                                                           .left_row = features,
                                                           .counts = counts,
                                                           .right = sfe_network_row(network, m, 0),
                                                           .start = tile->responses[m],
                                                           .start_row = map->stride});
    }
}

/* Back through the split, and then through the normalising, which removes the part along u. */
SFE_VECTORISED static void activate_back(const sfe_network *network, const sfe_batch_tile *tile,
                                         size_t m, bool adds_sparsity) {
    const sfe_block u = responses_of(network, tile, m);
    const float root = sqrtf((float)u.columns);
    for (size_t i = 0; i < u.rows; i++) {
        float *restrict row = sfe_block_row(u, i);
        float *restrict slopes = tile->scratch;
        const sfe_entry *restrict in_halves = tile->slopes + i * u.columns;
        const float *restrict more =
            adds_sparsity ? tile->from_sparsity + i * u.stride : network->zeros;
        for (size_t j = 0; j < u.columns; j++)
            slopes[j] = copysignf(1, row[j]) * in_halves[j].value;
        const float gain = tile->gains[m][i];
        const float along = sfe_dot_floats(row, slopes, u.columns) * gain * gain;
        for (size_t j = 0; j < u.columns; j++)
            row[j] = root * gain * (slopes[j] - along * row[j]) + more[j];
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
    const sfe_dense *map = network->maps;
    network->kernel->multiply(&(sfe_gemm_args){.rows = rows.count,
                                               .depth = tile->rows,
                                               .columns = map->outputs,
                                               .left = tile->windows + rows.first,
                                               .left_row = 1,
                                               .left_step = network->window_stride,
                                               .right = tile->responses[0],
                                               .right_panel = SFE_PANEL,
                                               .right_step = map->stride,
                                               .start = out,
                                               .start_row = map->stride,
                                               .out = out,
                                               .out_row = map->stride});
}

/* Lists for each row of weights the examples that used it, from `first`. */
static void add_halves_gradient(const sfe_network *network, const sfe_batch_tile *tile,
                                size_t first, sfe_weight_rows rows, float *out) {
    const sfe_dense *map = &network->maps[rows.map];
    const size_t features = map->inputs / 2, stop = sfe_min(first + EXAMPLES_AT_ONCE, tile->rows);
    sfe_entry users[SFE_MAX_WEIGHT_ROWS][EXAMPLES_AT_ONCE];
    uint8_t counts[SFE_MAX_WEIGHT_ROWS] = {0};
    for (size_t i = first; i < stop; i++) {
        const sfe_entry *halves = tile->halves[rows.map - 1] + i * features;
        const uint32_t offset = (uint32_t)(i * map->stride);
        for (size_t k = 0; k + 1 < rows.count; k += 2) {
            const sfe_entry half = halves[(rows.first + k) / 2];
            const size_t row = k + (half.offset > (rows.first + k) * map->stride);
            users[row][counts[row]++] = (sfe_entry){.value = half.value, .offset = offset};
        }
        if (rows.count % 2)
            users[rows.count - 1][counts[rows.count - 1]++] =
                (sfe_entry){.value = 1, .offset = offset};
    }
    network->kernel->multiply_sparse(&(sfe_sparse_args){.rows = rows.count,
                                                        .columns = map->outputs,
                                                        .left = *users,
                                                        .left_row = EXAMPLES_AT_ONCE,
                                                        .counts = counts,
                                                        .right = tile->responses[rows.map],
                                                        .start = out,
                                                        .start_row = map->stride,
                                                        .out = out,
                                                        .out_row = map->stride});
}

void sfe_network_gradient(const sfe_network *network, const sfe_batch_tile *tiles,
                          size_t tile_count, sfe_weight_rows rows, float *gradient) {
    const sfe_dense *map = &network->maps[rows.map];
    float *out = gradient + map->offset + rows.first * map->stride;
    memset(out, 0, rows.count * map->stride * sizeof *out);
    for (const sfe_batch_tile *tile = tiles; tile < tiles + tile_count; tile++) {
        if (rows.map == 0)
            add_window_gradient(network, tile, rows, out);
        for (size_t i = 0; rows.map > 0 && i < tile->rows; i += EXAMPLES_AT_ONCE)
            add_halves_gradient(network, tile, i, rows, out);
    }
}
