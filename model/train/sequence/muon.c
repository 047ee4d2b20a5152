/* An iteration multiplies X by Z = a I + b G + c G G, where G = X' X. The next G is then Z G Z, so
 * all of them can be done on those small, symmetric matrices, and X is multiplied only once. */
#include "model/train/sequence/muon.h"

#include <math.h>
#include <string.h>

static const float a = 3.4445f, b = -4.775f, c = 2.0315f;

enum { ITERATIONS = 4, SQUARES = 4 };
enum { BLOCK_ROWS = 48 }; /* whole panels, and whole tiles of each kernel */

typedef struct {
    const sfe_kernel *kernel;
    size_t size, stride; /* of the square matrices */
    const float *zeros;
} algebra;

size_t sfe_muon_scratch_size(sfe_muon_shape shape) {
    return (SQUARES * shape.columns + 1) * shape.stride;
}

/* out = left' right, for factors of `depth` rows whose product is symmetric. */
static void symmetric_product(const algebra *job, const float *left, const float *right,
                              size_t depth, float *out) {
    const size_t size = job->size, stride = job->stride;
    for (size_t i = 0; i < size; i += BLOCK_ROWS)
        job->kernel->multiply(&(sfe_gemm_args){.rows = sfe_min(BLOCK_ROWS, size - i),
                                               .depth = depth,
                                               .columns = size - i,
                                               .left = left + i,
                                               .left_row = 1,
                                               .left_step = stride,
                                               .right = right + i,
                                               .right_panel = SFE_PANEL,
                                               .right_step = stride,
                                               .start = job->zeros,
                                               .out = out + i * stride + i,
                                               .out_row = stride});
    for (size_t i = 1; i < size; i++)
        for (size_t j = 0; j < i; j++)
            out[i * stride + j] = out[j * stride + i];
}

static void scale(const algebra *job, float *matrix, float gain) {
    for (size_t i = 0; i < job->size * job->stride; i++)
        matrix[i] *= gain;
}

static void make_factor(const algebra *job, const float *restrict gram, float *restrict factor) {
    symmetric_product(job, gram, gram, job->size, factor);
    for (size_t i = 0; i < job->size * job->stride; i++)
        factor[i] = b * gram[i] + c * factor[i];
    for (size_t i = 0; i < job->size; i++)
        factor[i * job->stride + i] += a;
}

void sfe_muon_add(const sfe_kernel *kernel, sfe_muon_shape shape, const float *direction,
                  float gain, float *weights, float *scratch) {
    const size_t size = shape.columns, square = size * shape.stride;
    float *gram = scratch, *factor = gram + square, *product = factor + square;
    float *spare = product + square;
    const algebra job = {
        .kernel = kernel, .size = size, .stride = shape.stride, .zeros = spare + square};
    symmetric_product(&job, direction, direction, shape.rows, gram);
    float squares = 1e-20f;
    for (size_t i = 0; i < size; i++)
        squares += gram[i * shape.stride + i];
    scale(&job, gram, 1 / squares);
    make_factor(&job, gram, factor);
    memcpy(product, factor, square * sizeof *product);
    for (size_t i = 1; i < ITERATIONS; i++) {
        symmetric_product(&job, factor, gram, size, spare);
        symmetric_product(&job, spare, factor, size, gram);
        make_factor(&job, gram, factor);
        symmetric_product(&job, product, factor, size, spare);
        memcpy(product, spare, square * sizeof *product);
    }
    scale(&job, product, gain / sqrtf(squares));
    kernel->multiply(&(sfe_gemm_args){.rows = shape.rows,
                                      .depth = size,
                                      .columns = size,
                                      .left = direction,
                                      .left_row = shape.stride,
                                      .left_step = 1,
                                      .right = product,
                                      .right_panel = SFE_PANEL,
                                      .right_step = shape.stride,
                                      .start = weights,
                                      .start_row = shape.stride,
                                      .out = weights,
                                      .out_row = shape.stride});
}
