/* Sparse codes by a fixed number of FISTA steps (Beck and Teboulle, 2009), for the encoder and for
 * the dictionary's trainer. With atoms D, a code a minimises |y - D'a|^2 / 2 + penalty |a|_1. */
#pragma once

#include "model/encoder/affine.h"

enum { SFE_MAX_FISTA_STEPS = 2000, SFE_FISTA_SCRATCH = 3 };

typedef struct {
    sfe_affine *gram; /* D D' */
    size_t features, steps;
    float penalty;
    float step_size; /* at most 1 over the largest eigenvalue of D D' */
} sfe_fista;

/* The batch's input is D y, and its output the codes. `scratch` has room for SFE_FISTA_SCRATCH
 * floats for each of the batch's features. Safe on any thread. */
void sfe_fista_run(const sfe_fista *fista, const sfe_batch *batch, float *scratch);
