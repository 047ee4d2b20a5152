/* Takes the steps of supervised training, scores each epoch and keeps the checkpoint. A resumed run
 * gives the bytes of an unbroken one. */
#pragma once

#include "model/train/recipe.h"
#include "model/train/supervised/schedule.h"

enum { SFE_MAX_EPOCHS = 1000 };

typedef struct {
    /* Borrowed, and set by the caller. */
    const sfe_recipe *recipe;
    const sfe_tensor_file *model; /* its metadata so far, which a checkpoint must match */
    const char *fingerprint;      /* of the data, likewise */
    sfe_optimiser *optimiser;
    sfe_sampler *training;
    const sfe_sampler *held_out; /* with its round drawn */
    size_t epochs, epoch_steps;
    sfe_schedule schedule; /* whose steps are those of the epochs */

    size_t step;                                              /* counting those of the start */
    float epoch_loss;                                         /* summed over the steps so far */
    float losses[SFE_MAX_EPOCHS], accuracies[SFE_MAX_EPOCHS]; /* after each epoch; in percent */
} sfe_descent;

/* Trains the optimiser's network, from its weights or from the recipe's checkpoint. */
bool sfe_descent_run(sfe_descent *descent, sfe_error *error);
