/* The baseline: the starting weights, served as sparse filtering's are. */
#include "model/train/layer_trainer.h"

static bool takes_offsets(const void *settings SFE_UNUSED) {
    return true;
}

const sfe_learner sfe_learner_random = {
    .name = "random",
    .speech_defaults = {"iterations=0", SFE_SPEECH_RECIPE},
    .takes_offsets = takes_offsets,
    .store = sfe_trainer_store_filters,
};
