/* The gradient of any loss, back through a network and through time. The rows that a chunk carries
 * over from the one before it count as constants. Safe on any thread. */
#pragma once

#include "model/train/sequence/network.h"

/* The caller has replaced the responses of linear layer `last` with the loss's gradient in them.
 * This does the same for each layer down to `first`. Unless it is NULL, `more` is a further
 * gradient in the responses just below `last`, and is shaped as they are. */
void sfe_network_backward(const sfe_network *network, size_t first, size_t last, const float *more,
                          sfe_chunk *chunk);

/* A linear layer's weights are cut into this many parts, which threads may take at once. */
size_t sfe_linear_parts(const sfe_linear *linear);

/* After the backward pass, writes the gradient of the chunks' summed loss in one part. `gradient`
 * is laid out as all the weights are. */
void sfe_network_gradient(const sfe_network *network, const sfe_chunk *chunks, size_t chunk_count,
                          size_t m, size_t part, float *gradient);
