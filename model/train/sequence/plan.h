/* The size of the network and the length of its training, to suit the amount of speech. Safe on any
 * thread. */
#pragma once

#include "model/train/recipe.h"
#include "model/train/sequence/schedule.h"

/* What the head is to score. */
typedef struct {
    size_t count;
    size_t silence, silence_count; /* The outputs that stand for silence are consecutive. */
    /* Each output's number in the head of the recipe's initial model, or SIZE_MAX; may be NULL. */
    const size_t *taken_from;
    size_t kept; /* Unless it is 0, the first so many are the whole of that head. */
    /* Whether they only teach the layers. The head is not kept, and nothing is held out. */
    bool is_pretext;
} sfe_outputs;

typedef struct {
    sfe_network_shape shape;
    size_t lanes;
    size_t epochs, epoch_steps;
    sfe_schedule schedule; /* whose steps are those of the epochs */
} sfe_plan;

/* `frames` are those to learn from, over all ranks. */
sfe_plan sfe_plan_make(const sfe_recipe *recipe, const sfe_outputs *outputs, size_t frames,
                       size_t ranks);
