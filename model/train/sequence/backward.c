#include "model/train/sequence/backward.h"

#include <math.h>

/* How many a sparse product takes at once, so that its dense rows fit the first-level cache. */
enum { FEATURES_AT_ONCE = 8, EXAMPLES_AT_ONCE = 64 };

enum { PART_ROWS = 96 }; /* whole tiles of each kernel */

/* The rows of a chunk that a tap reads for a row of the same chunk. */
static size_t rows_reached(const sfe_linear *linear, size_t tap) {
    return tap < linear->taps ? SFE_CHUNK_ROWS - tap * linear->delay * SFE_CHUNK_LANES : 0;
}

static void project_back(const sfe_network *network, const sfe_chunk *chunk, size_t m, size_t tap) {
    const sfe_linear *linear = &network->linears[m];
    const size_t features = linear->inputs / 2, rows = rows_reached(linear, tap);
    uint8_t counts[SFE_CHUNK_ROWS];
    memcpy(chunk->gradients[tap], chunk->split_values[m - 1], rows * features * sizeof(sfe_entry));
    for (size_t j = 0; j < features; j += FEATURES_AT_ONCE) {
        memset(counts, (int)sfe_min(FEATURES_AT_ONCE, features - j), sizeof counts);
        network->kernel->sample_product(&(sfe_sparse_args){
            .rows = rows,
            .columns = linear->outputs,
            .left = chunk->gradients[tap] + j,
            .left_row = features,
            .counts = counts,
            .right = sfe_network_row(network, m, tap * linear->inputs),
            .start = chunk->responses[m] + (SFE_CHUNK_ROWS - rows) * linear->stride,
            .start_row = linear->stride});
    }
}

/* Back through the split and the residual, and then through the normalising, which removes the part
 * along u. */
SFE_VECTORISED static void activate_back(const sfe_network *network, const sfe_chunk *chunk,
                                         size_t m, const float *more) {
    const sfe_linear *above = &network->linears[m + 1];
    const size_t features = network->linears[m].outputs, stride = network->linears[m].stride;
    const float root = sqrtf((float)features);
    float *restrict in_v = chunk->scratch;
    for (size_t i = 0; i < SFE_CHUNK_ROWS; i++) {
        float *restrict row = chunk->responses[m] + i * stride;
        const float *restrict next = chunk->responses[m + 1] + i * above->stride;
        for (size_t j = 0; j < features; j++)
            in_v[j] = above->has_residual ? next[j] : 0;
        for (size_t tap = 0; tap < above->taps && i < rows_reached(above, tap); tap++) {
            const sfe_entry *restrict in_split = chunk->gradients[tap] + i * features;
            for (size_t j = 0; j < features; j++)
                in_v[j] += copysignf(1, row[j]) * in_split[j].value;
        }
        const float gain = chunk->gains[m][i];
        const float along = sfe_dot_floats(row, in_v, features) * gain * gain;
        for (size_t j = 0; j < features; j++)
            row[j] = root * gain * (in_v[j] - along * row[j]);
        for (size_t j = 0; j < (more ? features : 0); j++)
            row[j] += more[i * stride + j];
    }
}

void sfe_network_backward(const sfe_network *network, size_t first, size_t last, const float *more,
                          sfe_chunk *chunk) {
    for (size_t m = last; m > first; m--) {
        for (size_t tap = 0; tap < network->linears[m].taps; tap++)
            project_back(network, chunk, m, tap);
        activate_back(network, chunk, m - 1, m == last ? more : NULL);
    }
}

/* Some rows of one tap's weights, from an even one, and where their gradient goes. */
typedef struct {
    size_t linear, tap, first, count;
    float *out;
} weight_rows;

static void add_window_gradient(const sfe_network *network, const sfe_chunk *chunk,
                                weight_rows rows) {
    const sfe_linear *linear = network->linears;
    network->kernel->multiply(&(sfe_gemm_args){.rows = rows.count,
                                               .depth = SFE_CHUNK_ROWS,
                                               .columns = linear->outputs,
                                               .left = chunk->windows + rows.first,
                                               .left_row = 1,
                                               .left_step = network->window_stride,
                                               .right = chunk->responses[0],
                                               .right_panel = SFE_PANEL,
                                               .right_step = linear->stride,
                                               .start = rows.out,
                                               .start_row = linear->stride,
                                               .out = rows.out,
                                               .out_row = linear->stride});
}

/* Lists for each row of weights the examples that used it, from `first`. */
static void add_split_gradient(const sfe_network *network, const sfe_chunk *chunk, size_t first,
                               weight_rows rows) {
    const sfe_linear *linear = &network->linears[rows.linear];
    const size_t lag = sfe_tap_lag(linear, rows.tap);
    sfe_entry users[PART_ROWS][EXAMPLES_AT_ONCE];
    uint8_t counts[PART_ROWS] = {0};
    for (size_t i = first; i < first + EXAMPLES_AT_ONCE; i++) {
        const size_t start = (i * linear->inputs + rows.first) / 2;
        const sfe_entry *split_values = chunk->split_values[rows.linear - 1] - lag + start;
        const bool *is_negative = chunk->is_negative[rows.linear - 1] - lag + start;
        const uint32_t offset = (uint32_t)(i * linear->stride);
        for (size_t j = 0; j < rows.count / 2; j++) {
            const size_t row = 2 * j + is_negative[j];
            users[row][counts[row]++] =
                (sfe_entry){.value = split_values[j].value, .offset = offset};
        }
    }
    network->kernel->multiply_sparse(&(sfe_sparse_args){.rows = rows.count,
                                                        .columns = linear->outputs,
                                                        .left = *users,
                                                        .left_row = EXAMPLES_AT_ONCE,
                                                        .counts = counts,
                                                        .right = chunk->responses[rows.linear],
                                                        .start = rows.out,
                                                        .start_row = linear->stride,
                                                        .out = rows.out,
                                                        .out_row = linear->stride});
}

SFE_VECTORISED static void add_bias_gradient(const float *restrict in_responses, size_t stride,
                                             float *restrict out) {
    for (size_t i = 0; i < SFE_CHUNK_ROWS; i++)
        for (size_t j = 0; j < stride; j++)
            out[j] += in_responses[i * stride + j];
}

/* The bias is the last. */
size_t sfe_linear_parts(const sfe_linear *linear) {
    return linear->taps * sfe_divide_up(linear->inputs, PART_ROWS) + 1;
}

void sfe_network_gradient(const sfe_network *network, const sfe_chunk *chunks, size_t chunk_count,
                          size_t m, size_t part, float *gradient) {
    const sfe_linear *linear = &network->linears[m];
    const size_t tap_parts = sfe_divide_up(linear->inputs, PART_ROWS);
    weight_rows rows = {
        .linear = m, .tap = part / tap_parts, .first = part % tap_parts * PART_ROWS};
    const bool is_bias = rows.tap == linear->taps;
    rows.count = is_bias ? 1 : sfe_min(PART_ROWS, linear->inputs - rows.first);
    rows.out =
        gradient + linear->offset + (rows.tap * linear->inputs + rows.first) * linear->stride;
    memset(rows.out, 0, rows.count * linear->stride * sizeof(float));
    for (const sfe_chunk *chunk = chunks; chunk < chunks + chunk_count; chunk++) {
        if (is_bias)
            add_bias_gradient(chunk->responses[m], linear->stride, rows.out);
        else if (m == 0)
            add_window_gradient(network, chunk, rows);
        else
            for (size_t i = 0; i < SFE_CHUNK_ROWS; i += EXAMPLES_AT_ONCE)
                add_split_gradient(network, chunk, i, rows);
    }
}
