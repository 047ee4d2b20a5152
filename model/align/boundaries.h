/* Moves an alignment's boundaries off the grid of frames, toward where the spectrum turns from one
 * phone's into the next's. docs/how-it-works.md gives the method. One thread at a time. */
#pragma once

#include "model/align/alignment.h"

/* A recording's log mel energies, in a byte each. The caller sets `bands`, up to SFE_MAX_BANDS, and
 * frees the buffer. */
typedef struct {
    size_t bands;
    sfe_buffer levels;
} sfe_spectra;

/* Takes the next frame. */
bool sfe_spectra_add(sfe_spectra *spectra, const float *log_energies, sfe_error *error);

/* Sets the start and end of each phone and word. Every frame must have been added. */
void sfe_refine_boundaries(sfe_alignment *alignment, const sfe_spectra *spectra);
