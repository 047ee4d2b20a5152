/* Moves an alignment's boundaries off the grid of frames, toward where the spectrum changes most.
 * docs/how-it-works.md gives the method. One thread at a time. */
#pragma once

#include "dsp/frontend.h"
#include "model/align/alignment.h"

/* How much each frame of a recording differs from the one before. All zero is empty. */
typedef struct {
    float loudness[SFE_MAX_BANDS]; /* of the last frame */
    sfe_buffer changes;
} sfe_spectral_changes;

/* Takes the next frame's log mel energies. */
bool sfe_spectral_changes_add(sfe_spectral_changes *changes, const float *log_energies,
                              size_t bands, sfe_error *error);
void sfe_spectral_changes_free(sfe_spectral_changes *changes);

/* Sets the start and end of each phone and word. Every frame's change must have been added. */
void sfe_refine_boundaries(sfe_alignment *alignment, const sfe_spectral_changes *changes);
