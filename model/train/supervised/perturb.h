/* Makes mel energies sound like another voice, room, channel and background. docs/how-it-works.md
 * lists the draws. Any number of threads may share a perturber. */
#pragma once

#include "common/random.h"
#include "model/model.h"
#include "model/train/arena.h"

typedef struct {
    const sfe_frontend *frontend;
    const float *white_noise;
    float shares[SFE_MAX_BANDS]; /* of a band's energy in its frame's */
    float *noise;                /* energies of a stretch of white noise */
} sfe_perturber;

/* Fills a zeroed perturber, which borrows the model's front end. */
bool sfe_perturber_open(sfe_perturber *perturber, sfe_arena *arena, const sfe_model *model,
                        sfe_error *error);

/* Turns rows of log energies into perturbed rows of energies. The first `pause` rows lose their
 * sound, and keep only the background. */
void sfe_perturb(const sfe_perturber *perturber, sfe_random *random, float *rows, size_t frames,
                 size_t pause);
