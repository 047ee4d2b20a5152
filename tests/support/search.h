/* Aligns scores that are all at hand. */
#pragma once

#include "model/align/search.h"

static inline bool align_scores(const sfe_graph *graph, sfe_align_mode mode, const float *scores,
                                size_t frames, sfe_alignment *alignment, sfe_error *error) {
    sfe_search *search = sfe_search_open(graph, mode, error);
    bool ok = false;
    if (search && sfe_search_push(search, scores, frames, error))
        ok = sfe_search_finish(search, alignment, error);
    sfe_search_close(search);
    return ok;
}
