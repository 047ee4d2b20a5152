#include "model/train/sequence/objective.h"

#include "model/train/sequence/backward.h"
#include "model/train/sequence/store.h"

#include <math.h>

static const float epsilon = 1e-8f;

/* Replaces the scores with the gradient. */
static void add_cross_entropy(const sfe_linear *head, float *scores, const uint16_t *targets,
                              sfe_losses *losses) {
    for (size_t i = 0; i < SFE_CHUNK_ROWS; i++) {
        float *row = scores + i * head->stride;
        if (targets[i] == SFE_NO_TARGET) {
            memset(row, 0, head->outputs * sizeof *row);
            continue;
        }
        const float score = row[targets[i]];
        losses->cross_entropy += sfe_softmax(row, head->outputs) - score;
        losses->labelled++;
        row[targets[i]] -= 1;
    }
}

/* With f the soft absolute value and n its norm over the rows, g = f / n, and a row costs
 * |g|_1 / |g|_2. The first pass gives the gradient at fixed n, and the second adds that in n. */
SFE_VECTORISED static double sparse_filtering(const sfe_linear *layer, const float *responses,
                                              float weight, float *gradient, float *scratch) {
    const size_t features = layer->outputs;
    float *restrict gains = scratch, *restrict pull = scratch + features;
    double total = 0;
    memset(scratch, 0, 2 * features * sizeof *scratch);
    for (size_t i = 0; i < SFE_CHUNK_ROWS; i++) {
        const float *restrict row = responses + i * layer->stride;
        for (size_t j = 0; j < features; j++)
            gains[j] += row[j] * row[j] + epsilon;
    }
    for (size_t j = 0; j < features; j++)
        gains[j] = 1 / sqrtf(gains[j]);

    for (size_t i = 0; i < SFE_CHUNK_ROWS; i++) {
        const float *restrict row = responses + i * layer->stride;
        float *restrict out = gradient + i * layer->stride;
        for (size_t j = 0; j < features; j++)
            out[j] = sqrtf(row[j] * row[j] + epsilon) * gains[j];
        const float sum = sfe_sum_floats(out, features);
        const float squares = sfe_dot_floats(out, out, features);
        const float inverse_length = 1 / sqrtf(squares), level = sum / squares;
        total += sum * inverse_length;
        for (size_t j = 0; j < features; j++) {
            const float in_g = (1 - out[j] * level) * inverse_length;
            pull[j] += in_g * out[j];
            out[j] = in_g / out[j];
        }
    }
    for (size_t i = 0; i < SFE_CHUNK_ROWS; i++) {
        const float *restrict row = responses + i * layer->stride;
        float *restrict out = gradient + i * layer->stride;
        for (size_t j = 0; j < features; j++)
            out[j] = weight * (out[j] - pull[j]) * gains[j] * gains[j] * row[j];
    }
    return weight * total;
}

sfe_losses sfe_objective_pass(sfe_objective objective, const sfe_network *network, sfe_chunk *chunk,
                              const uint16_t *targets, float *scratch) {
    const bool has_head = objective.last == network->layers;
    const size_t top = objective.last - has_head;
    const sfe_linear *layer = &network->linears[top];
    sfe_losses losses = {.rows = SFE_CHUNK_ROWS};
    sfe_network_forward(network, objective.last, chunk);
    const float weight = (float)(objective.sparsity / sqrt((double)layer->outputs));
    losses.sparse_filtering =
        sparse_filtering(layer, chunk->responses[top], weight, scratch, chunk->scratch);
    if (has_head)
        add_cross_entropy(layer + 1, chunk->responses[top + 1], targets, &losses);
    for (size_t i = 0; !has_head && i < SFE_CHUNK_ROWS; i++)
        memcpy(chunk->responses[top] + i * layer->stride, scratch + i * layer->stride,
               layer->outputs * sizeof(float));
    sfe_network_backward(network, objective.first, objective.last, has_head ? scratch : NULL,
                         chunk);
    return losses;
}
