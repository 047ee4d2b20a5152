/* A network's weights: how they start, and how a model file holds them. */
#pragma once

#include "model/train/supervised/network.h"
#include "model/train/supervised/sampler.h"

/* Random layers, and a head of zeros. */
void sfe_weights_draw(const sfe_network *network, uint64_t seed);

/* Fails with SFE_E_OPTION unless the model's layers are of the kinds that a network has. */
bool sfe_weights_check_model(const sfe_model *model, sfe_error *error);

/* Takes the layers of such a model, which have the network's sizes, and those rows of its head
 * whose phones the targets match. Returns how many targets do. */
size_t sfe_weights_take(const sfe_network *network, const sfe_input_scaling *scaling,
                        const sfe_targets *targets, const sfe_model *model);

/* Adds the layers, and the head's weights and bias, to a model. */
void sfe_weights_store(const sfe_network *network, const sfe_input_scaling *scaling,
                       sfe_tensor_file *model);
