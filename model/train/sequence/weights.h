/* A network's weights: how they start, and how a model file holds them. Safe on any thread. */
#pragma once

#include "model/train/sequence/network.h"
#include "model/train/sequence/scaling.h"

/* Random layers, and a head of zeros. */
void sfe_weights_draw(const sfe_network *network, uint64_t seed);

/* Fails with SFE_E_OPTION unless the model's layers are of the kinds that a network has. */
bool sfe_weights_check_model(const sfe_model *model, sfe_error *error);

/* Takes the layers of such a model, which have the network's shape. Unless `taken_from` is NULL,
 * each output of the head takes the model's of that number, or none for SIZE_MAX. */
void sfe_weights_take(const sfe_network *network, const sfe_input_scaling *scaling,
                      const sfe_model *model, const size_t *taken_from);

/* Adds the layers, and the head's weights and bias, to a model. */
void sfe_weights_store(const sfe_network *network, const sfe_input_scaling *scaling, bool with_head,
                       sfe_tensor_file *model);
