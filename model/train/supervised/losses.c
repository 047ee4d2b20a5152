#include "model/train/supervised/losses.h"

#include "model/phones/head.h"

#include <math.h>

static const float epsilon = 1e-8f;

static size_t likeliest_phone(const float *probabilities, size_t states) {
    size_t best = 0;
    float best_probability = 0;
    for (size_t s = 0; s < states; s += SFE_PHONE_STATES) {
        const float probability = sfe_phone_posterior(probabilities, s / SFE_PHONE_STATES);
        if (probability > best_probability) {
            best_probability = probability;
            best = s / SFE_PHONE_STATES;
        }
    }
    return best;
}

double sfe_cross_entropy(sfe_block scores, const uint16_t *states, double *right) {
    double total = 0;
    for (size_t i = 0; i < scores.rows; i++) {
        float *row = sfe_block_row(scores, i);
        const float score = row[states[i]];
        total += sfe_softmax(row, scores.columns) - score;
        *right += likeliest_phone(row, scores.columns) == states[i] / SFE_PHONE_STATES;
        row[states[i]] -= 1;
    }
    return total;
}

/* With f the soft absolute value and n its norm over the rows, g = f / n, and a row costs
 * |g|_1 / |g|_2. The first pass gives the gradient at fixed n, and the second adds that in n. */
SFE_VECTORISED static double filter_block(sfe_block z, float weight, float *restrict gradient,
                                          float *restrict gains, float *restrict pull) {
    double total = 0;
    for (size_t j = 0; j < z.columns; j++)
        gains[j] = pull[j] = 0;
    for (size_t i = 0; i < z.rows; i++)
        for (size_t j = 0; j < z.columns; j++)
            gains[j] += sfe_block_row(z, i)[j] * sfe_block_row(z, i)[j] + epsilon;
    for (size_t j = 0; j < z.columns; j++)
        gains[j] = 1 / sqrtf(gains[j]);

    for (size_t i = 0; i < z.rows; i++) {
        const float *restrict row = sfe_block_row(z, i);
        float *restrict out = gradient + i * z.stride;
        for (size_t j = 0; j < z.columns; j++)
            out[j] = sqrtf(row[j] * row[j] + epsilon) * gains[j];
        const float sum = sfe_sum_floats(out, z.columns);
        const float squares = sfe_dot_floats(out, out, z.columns);
        const float inverse_length = 1 / sqrtf(squares), level = sum / squares;
        total += sum * inverse_length;
        for (size_t j = 0; j < z.columns; j++) {
            const float in_g = (1 - out[j] * level) * inverse_length;
            pull[j] += in_g * out[j];
            out[j] = in_g / out[j];
        }
    }
    for (size_t i = 0; i < z.rows; i++) {
        const float *restrict row = sfe_block_row(z, i);
        float *restrict out = gradient + i * z.stride;
        for (size_t j = 0; j < z.columns; j++)
            out[j] = weight * (out[j] - pull[j]) * gains[j] * gains[j] * row[j];
    }
    return total;
}

double sfe_sparse_filtering_cost(sfe_block responses, float weight, float *gradient,
                                 float *scratch) {
    return filter_block(responses, weight, gradient, scratch, scratch + responses.columns);
}
