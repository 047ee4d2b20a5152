/* The step of Muon (Jordan and others, 2024): a matrix with its singular values brought near to 1,
 * by Newton-Schulz iterations. Safe on any thread. */
#pragma once

#include "model/encoder/kernel/kernel.h"

/* The stride is whole panels, and counts floats. */
typedef struct {
    size_t rows, columns, stride;
} sfe_muon_shape;

/* In floats. The scratch starts as zeros, and serves one shape. */
size_t sfe_muon_scratch_size(sfe_muon_shape shape);

/* Adds `gain` times the orthogonalised `direction` to `weights`, which have its shape. */
void sfe_muon_add(const sfe_kernel *kernel, sfe_muon_shape shape, const float *direction,
                  float gain, float *weights, float *scratch);
