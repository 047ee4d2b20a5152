/* The Viterbi recursion over a graph, frame by frame, and the way back along the best path.
 * docs/how-it-works.md gives the method. One thread at a time. */
#pragma once

#include "model/align/graph.h"

typedef enum {
    /* Speech may be left unexplained, and words unspoken, at a price. The scores must be about as
     * far apart as a network's log posteriors are. */
    SFE_ALIGN_TOLERANT,
    /* Every word is aligned, and only silence lies between words. Scores may be on any scale. */
    SFE_ALIGN_FORCED,
} sfe_align_mode;

typedef struct sfe_trellis sfe_trellis;

/* The graph must outlive the trellis. */
sfe_trellis *sfe_trellis_open(const sfe_graph *graph, sfe_align_mode mode, sfe_error *error);
void sfe_trellis_close(sfe_trellis *trellis);

/* Takes a frame's score for each state of the lexicon's phones, less the best of them. */
bool sfe_trellis_advance(sfe_trellis *trellis, const float *scores, sfe_error *error);

/* Bytes that it holds for the frames so far. */
size_t sfe_trellis_memory(const sfe_trellis *trellis);

/* Whether the best path has lately fitted badly, so that another may yet overtake it. */
bool sfe_trellis_is_in_doubt(const sfe_trellis *trellis);

/* Each writes a place for every frame so far. The first takes the path that is best now. The second
 * takes the best that ends with the sentence, and nothing may follow it; it needs three frames. */
void sfe_trellis_trace_best(const sfe_trellis *trellis, sfe_place *path);
bool sfe_trellis_trace_end(sfe_trellis *trellis, sfe_place *path, sfe_error *error);

/* Forgets every frame, and goes on from `place`, where a path was in frame number `frame`. */
void sfe_trellis_restart(sfe_trellis *trellis, size_t frame, sfe_place place);
