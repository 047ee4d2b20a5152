/* Makes mel energies sound like another voice, room, channel and background. docs/how-it-works.md
 * lists the draws. Any number of threads may share a perturber. */
#pragma once

#include "common/random.h"
#include "model/train/arena.h"
#include "model/train/sequence/store.h"

typedef struct {
    /* Sounds that are not speech. They are borrowed, and set by the caller. */
    const sfe_frame_store *made_up;
    const sfe_frame_store *recorded; /* may be empty */

    const sfe_frontend *frontend;
    const float *white_noise;
    float shares[SFE_MAX_BANDS]; /* of a band's energy in its frame's */
    float *noise;                /* energies of a stretch of white noise */
} sfe_perturber;

/* Fills the rest of a perturber, which borrows the model's front end. */
bool sfe_perturber_open(sfe_perturber *perturber, sfe_arena *arena, const sfe_model *model,
                        sfe_error *error);

enum { SFE_MAX_GAPS = 2 };

/* Rows that lose their speech, and keep the background. */
typedef struct {
    size_t first, count;
    bool has_sound; /* Something else is heard in its place. */
} sfe_gap;

/* Turns rows of log energies into perturbed rows of energies. A gap may be empty. */
void sfe_perturb(const sfe_perturber *perturber, sfe_random *random, float *rows, size_t frames,
                 const sfe_gap gaps[SFE_MAX_GAPS]);
