/* Runs a model, as it is served, over a store's frames. Safe on any thread. */
#pragma once

#include "model/train/arena.h"
#include "model/train/sequence/store.h"

/* Consecutive frames, which are heard as a recording of their own. */
typedef struct {
    const sfe_frame_store *store;
    size_t first, count;
} sfe_stretch;

/* Returns the normalised statics, with the front end's context frames before and after them; or
 * NULL. `prior` is where causal CMVN starts. */
float *sfe_stretch_statics(sfe_stretch stretch, const sfe_mfcc *mfcc, const sfe_frontend *frontend,
                           const float *prior, sfe_arena *arena, sfe_error *error);

/* Takes the posteriors of a frame, which counts from the stretch's first. It may overwrite them. */
typedef bool sfe_posterior_sink(void *user, size_t frame, float *posteriors, sfe_error *error);

/* The model must have a head, and read the store's mel energies. */
bool sfe_listen(const sfe_model *model, sfe_stretch stretch, sfe_posterior_sink *take, void *user,
                sfe_error *error);
