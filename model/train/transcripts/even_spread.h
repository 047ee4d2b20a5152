/* A first guess at an alignment, which uses only the loudness of the audio. Safe on any thread. */
#pragma once

#include "model/train/transcripts/transcribed.h"

/* The part of a recording from its first loud sound to its last, without clicks. It is never
 * empty. `period` is the seconds between frames. */
bool sfe_find_spoken(sfe_stretch recording, double period, sfe_stretch *spoken, sfe_error *error);

/* Spreads the states of the graph's plain phones evenly over the part that is spoken, and makes
 * the rest silence. */
void sfe_spread_evenly(const sfe_aligning *recording, sfe_stretch spoken);
