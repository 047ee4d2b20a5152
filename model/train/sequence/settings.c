#include "model/train/sequence/settings.h"

static const char *const answers[] = {"no", "yes", NULL};

const sfe_setting sfe_sequence_settings_table[] = {
    {"epochs", "N", "passes over the speech; 0 suits them to its length", "0",
     SFE_INTEGER(sfe_sequence_settings, epochs, 0, SFE_MAX_EPOCHS)},
    {"learning_rate", "X", "of the first layer, at its height", "0.005",
     SFE_REAL(sfe_sequence_settings, learning_rate, 1000)},
    {"sparsity_cost", "X", "the weight of the top layer's sparse-filtering cost", "0.1",
     SFE_REAL(sfe_sequence_settings, sparsity, 1000)},
    {"pretraining", "N", "steps of sparse filtering that start each layer", "30",
     SFE_INTEGER(sfe_sequence_settings, pretraining, 0, 1000000)},
    {"perturb", "ANSWER", "whether to vary the voice, room, channel and noise", "yes",
     SFE_CHOICE(sfe_sequence_settings, perturbs, answers)},
    {0},
};
