/* Where a layer's filters start, and how far training has taken them from there. */
#ifndef SFE_MODEL_TRAIN_INIT_H
#define SFE_MODEL_TRAIN_INIT_H

#include "model/train/layer_trainer.h"

/* Seeded random filters of unit length, shaped as the lesson's weights. */
sfe_matrix sfe_init_filters(const sfe_layer_trainer *trainer, size_t features);

/* One minus the correlation of a filter's response with its response at the start, averaged over
 * the filters. */
bool sfe_filter_drift(const sfe_layer_trainer *trainer, double *drift, sfe_error *error);

#endif
