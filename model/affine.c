#include "model/affine.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdalign.h>
#include <stdlib.h>

/* At this height the rows and one panel of weights share the first-level cache. */
enum { ROWS_AT_ONCE = 120 };

struct sfe_product {
    const sfe_kernel *kernel;
    size_t inputs, outputs;
    size_t panel_stride, input_stride;
    float *bias;
    alignas(64) float weights[];
};

sfe_product *sfe_product_open(const sfe_kernel *kernel, size_t inputs, size_t outputs,
                              sfe_error *error) {
    const size_t padded = sfe_round_up(outputs, SFE_PANEL);
    const size_t size = sizeof(sfe_product) + (inputs + 1) * padded * sizeof(float);
    sfe_product *product = sfe_allocated(aligned_alloc(alignof(sfe_product), size), error);
    if (!product)
        return NULL;
    memset(product, 0, size);
    product->kernel = kernel;
    product->inputs = inputs;
    product->outputs = outputs;
    product->panel_stride = kernel->packs ? inputs * SFE_PANEL : SFE_PANEL;
    product->input_stride = kernel->packs ? SFE_PANEL : padded;
    product->bias = product->weights + inputs * padded;
    return product;
}

void sfe_product_close(sfe_product *product) {
    free(product);
}

void sfe_product_set(sfe_product *product, size_t output, const double *weights, double gain,
                     double bias) {
    float *column =
        product->weights + output / SFE_PANEL * product->panel_stride + output % SFE_PANEL;
    for (size_t k = 0; k < product->inputs; k++) {
        const double weight = weights[k] * gain;
        /* A vanishing weight would only make denormal numbers, which are slow. */
        column[k * product->input_stride] = fabs(weight) < 1e-24 ? 0 : (float)weight;
    }
    product->bias[output] = (float)bias;
}

void sfe_product_run(const sfe_product *product, const sfe_batch *batch) {
    for (size_t row = 0; row < batch->count; row += ROWS_AT_ONCE)
        product->kernel->multiply(&(sfe_multiplication){
            .rows = sfe_min(ROWS_AT_ONCE, batch->count - row),
            .depth = product->inputs,
            .columns = product->outputs,
            .first_row = batch->first + row,
            .left = batch->in + row * batch->in_stride,
            .left_row = batch->in_stride,
            .left_step = 1,
            .right = product->weights,
            .right_panel = product->panel_stride,
            .right_step = product->input_stride,
            .start = product->bias,
            .out = batch->out + row * batch->out_stride,
            .out_row = batch->out_stride,
        });
}
