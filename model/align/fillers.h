/* How long unknown words last, judged by their spelling alone. Safe on any thread. */
#pragma once

#include "model/align/graph.h"

/* Nothing in the audio shows where one unknown word ends and the next starts. So this shares the
 * frames of each such run among its words, by their lengths. */
void sfe_fillers_share_frames(const sfe_graph *graph, sfe_place *path, size_t frames);

/* The most frames that a filler in this slot can account for. */
size_t sfe_filler_most_frames(const sfe_graph *graph, size_t slot);
