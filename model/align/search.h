/* Finds the best path through a sentence's graph, from the scores of each frame. It needs no model
 * and no audio. Time grows in step with the frames, and the memory for the search is bounded. One
 * thread at a time may use a search, and any number of searches may share a graph. */
#pragma once

#include "model/align/alignment.h"
#include "model/align/trellis.h"

typedef struct sfe_search sfe_search;

/* The graph must outlive the search. */
sfe_search *sfe_search_open(const sfe_graph *graph, sfe_align_mode mode, sfe_error *error);
void sfe_search_close(sfe_search *search);

/* Takes the next frames. Each has a log score for every state of the lexicon's phones, where state
 * s of phone p is number 3p + s. Adding a constant to a frame's scores changes nothing. */
bool sfe_search_push(sfe_search *search, const float *scores, size_t frames, sfe_error *error);

/* Fills a zeroed alignment, which the caller frees whatever the outcome. Fails with SFE_E_DATA if
 * there were fewer frames than the graph's least. Only closing may follow. */
bool sfe_search_finish(sfe_search *search, sfe_alignment *alignment, sfe_error *error);
