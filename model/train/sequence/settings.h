/* The settings of the sequence trainer, which docs/how-it-works.md explains. */
#pragma once

#include "common/settings.h"

enum { SFE_MAX_EPOCHS = 1000 };

typedef struct {
    long epochs; /* 0 suits them to the amount of speech */
    double learning_rate, sparsity;
    long pretraining; /* steps for each layer */
    long perturbs;
} sfe_sequence_settings;

extern const sfe_setting sfe_sequence_settings_table[];
