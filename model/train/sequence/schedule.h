/* What each step of training changes, and how fast. There are three phases: a start for the weights
 * that are new; all weights together; and a refit of the head. */
#pragma once

#include "model/train/sequence/optimiser.h"

/* How much of the network comes from another model. */
typedef enum {
    SFE_FROM_SCRATCH,
    SFE_FROM_LAYERS, /* Its head is for other targets, or it has none. */
    SFE_FROM_WHOLE,  /* What it knows must be kept. */
} sfe_origin;

typedef struct {
    size_t layers;
    sfe_origin origin;
    bool drops_head;    /* once training is over, so it needs no refit */
    size_t pretraining; /* from scratch: steps for each layer */
    /* From a whole model: the head's first so many outputs are its own, and any others are new. */
    size_t kept_outputs, new_outputs;
    double freedom; /* from a whole model: the share of the rate that its weights get */
    size_t steps;   /* after the start */
    double rate, sparsity;
} sfe_schedule;

size_t sfe_schedule_start_steps(const sfe_schedule *schedule);
size_t sfe_schedule_total_steps(const sfe_schedule *schedule);

enum { SFE_RETARGETS = 5 };

/* How many times the targets are due to have been replaced, after so many steps. A whole model
 * replaces them before its first step; for any other, that time counts as done. */
size_t sfe_schedule_retargets(const sfe_schedule *schedule, size_t steps);

/* `index` counts the start's steps too. */
sfe_descent_step sfe_schedule_step(const sfe_schedule *schedule, size_t index);
