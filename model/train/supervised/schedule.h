/* What each step of supervised training changes, and how fast. There are three phases: a start for
 * each layer, or for the head of a given model; all weights together; and a refit of the head. */
#pragma once

#include "model/train/supervised/optimiser.h"

typedef struct {
    size_t layers;
    bool adapts;        /* the layers come from a given model */
    size_t pretraining; /* steps for each layer, if they do not */
    size_t steps;       /* after the start */
    double rate, sparsity;
} sfe_schedule;

size_t sfe_schedule_start_steps(const sfe_schedule *schedule);
size_t sfe_schedule_total_steps(const sfe_schedule *schedule);

/* `index` counts the start's steps too. The caller sets the step's windows. */
sfe_descent_step sfe_schedule_step(const sfe_schedule *schedule, size_t index);
