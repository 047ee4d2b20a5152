/* What a network is trained to minimise: the cross-entropy of its head against a target for each
 * frame, and the sparse-filtering cost of its highest layer. Safe on any thread. */
#pragma once

#include "model/train/sequence/network.h"

typedef struct {
    /* The linear layers whose weights change. If the last is the head, the loss includes the
     * cross-entropy. */
    size_t first, last;
    double sparsity; /* the weight of the highest layer's cost, over the root of its features */
} sfe_objective;

/* Sums over rows. */
typedef struct {
    double rows, sparse_filtering;
    double labelled, cross_entropy; /* over the rows that have a target */
} sfe_losses;

/* Runs a chunk forward and back, so that it is ready to give the gradient. There is a target for
 * each row, and `scratch` has room for as many of the network's widest rows. */
sfe_losses sfe_objective_pass(sfe_objective objective, const sfe_network *network, sfe_chunk *chunk,
                              const uint16_t *targets, float *scratch);
