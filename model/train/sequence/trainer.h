/* The sequence trainer, which teaches a network to give a target for each frame of runs of speech.
 * Its caller decides what the targets are. docs/how-it-works.md gives the method. Every rank makes
 * the same calls, in this order, from one thread. */
#pragma once

#include "model/train/sequence/descent.h"

/* To make an empty one, set the recipe and the context, which are borrowed, and zero the rest. */
typedef struct {
    const sfe_recipe *recipe;
    const sfe_parallel_context *parallel;

    sfe_model *front; /* a model with only the front end */
    sfe_frame_store speech, non_speech, made_up;
    struct {
        char speech[SFE_SHA256_TEXT_SIZE], non_speech[SFE_SHA256_TEXT_SIZE];
        char other[SFE_SHA256_TEXT_SIZE]; /* the caller's, of whatever else is learned from */
    } fingerprints;
    sfe_partition partition;
    sfe_plan plan;
    sfe_perturber perturber;
    sfe_sampler sampler;
    sfe_input_scaling scaling;
    sfe_network network;
    sfe_minibatch minibatch;
    sfe_optimiser optimiser;
    sfe_descent descent;
    sfe_tensor_file model; /* all but the weights; the caller may add to it once it is open */
    sfe_arena arena;
} sfe_sequence_trainer;

/* Fills the stores. Of the source, the caller sets the corpus and the labelling. */
bool sfe_sequence_read(sfe_sequence_trainer *trainer, sfe_store_source source, sfe_error *error);

/* Once the speech has its targets, holds some out, makes the plan and starts the network. */
bool sfe_sequence_open(sfe_sequence_trainer *trainer, const sfe_corpus *corpus,
                       const sfe_outputs *outputs, sfe_error *error);

/* The caller has set the descent's functions. Adds the curves to the model. */
bool sfe_sequence_run(sfe_sequence_trainer *trainer, sfe_error *error);

/* Returns the model with the network's present weights, for the caller to free; or NULL. */
sfe_model *sfe_sequence_model(const sfe_sequence_trainer *trainer, sfe_error *error);

void sfe_sequence_free(sfe_sequence_trainer *trainer);
