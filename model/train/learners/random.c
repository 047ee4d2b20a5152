/* The baseline: the starting weights, served as sparse filtering's are. */
#include "model/train/layer_trainer.h"

const sfe_learner sfe_random_filters = {.name = "random", .store = sfe_trainer_store_filters};
