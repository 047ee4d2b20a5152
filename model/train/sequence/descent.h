/* Takes the steps of a plan, has each epoch judged, and keeps the checkpoint. A resumed run gives
 * the bytes of an unbroken one. One thread at a time. */
#pragma once

#include "model/train/sequence/minibatch.h"
#include "model/train/sequence/plan.h"

/* Of the network's present weights, on held-out speech. */
typedef struct {
    float accuracy; /* frames right, in percent */
    float loss;     /* the lower, the better */
} sfe_judgement;

typedef struct {
    /* Borrowed, and set by the caller. The functions are called on every rank. */
    const sfe_recipe *recipe;
    const sfe_plan *plan;
    const sfe_tensor_file *model; /* its metadata so far, which a checkpoint must match */
    sfe_sampler *sampler;
    sfe_minibatch *minibatch;
    const sfe_optimiser *optimiser;
    bool (*judge)(void *user, sfe_judgement *judgement, sfe_error *error); /* may be NULL */
    /* Unless it is NULL, replaces the targets by what the present weights alone decide. */
    bool (*retarget)(void *user, bool is_last, sfe_error *error);
    void *user;
    float *teacher_weights; /* room for those that last did so */
    /* Room for both, or for neither. The first gets the weights when their start is over, and the
     * run ends with the best that it has seen since then. */
    float *anchor, *best_weights;

    size_t step;                                              /* counting those of the start */
    float epoch_loss;                                         /* summed over the steps so far */
    float losses[SFE_MAX_EPOCHS], accuracies[SFE_MAX_EPOCHS]; /* after each epoch */
    float best_loss, best_epoch;                              /* Epoch 0 is the start. */
    float retargets;                                          /* as the schedule counts them */
} sfe_descent;

/* Trains the optimiser's network, from its weights or from the recipe's checkpoint. That must
 * have the same fingerprint of the data. */
bool sfe_descent_run(sfe_descent *descent, const char *fingerprint, sfe_error *error);
