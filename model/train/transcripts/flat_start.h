/* Gives transcribed recordings their first targets, with no model. docs/how-it-works.md gives the
 * method. Every rank must call it, from one thread. */
#pragma once

#include "model/train/transcripts/transcribed.h"

enum { SFE_FLAT_START_PASSES = 20 };

/* Estimates Gaussians and aligns by them, so many times. With none, the phones are spread evenly.
 */
bool sfe_flat_start(const sfe_transcribed *transcribed, size_t passes, sfe_error *error);
