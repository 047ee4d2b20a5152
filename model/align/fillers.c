#include "model/align/fillers.h"

/* These are for slow speech, at 100 frames a second. A digit may take a whole word to say. */
enum { FRAMES_PER_WORD = 50, FRAMES_PER_LETTER = 12, FRAMES_PER_SIGN = 60 };

static size_t spelled_frames(const sfe_graph *graph, size_t slot) {
    const sfe_word_part *part = &graph->sentence.parts[slot];
    return FRAMES_PER_LETTER * part->letters + FRAMES_PER_SIGN * part->signs;
}

static bool is_unknown(const sfe_graph *graph, size_t slot) {
    return slot < graph->sentence.part_count && graph->sentence.parts[slot].variants == 0;
}

static bool is_in_unknown(const sfe_graph *graph, sfe_place place) {
    return is_unknown(graph, place.slot) && place.node != graph->slots[place.slot];
}

/* The run has a frame or more in each of its slots, and each keeps at least one. */
static void share_run(const sfe_graph *graph, sfe_place *run, size_t frames) {
    const size_t first = run[0].slot, count = run[frames - 1].slot - first + 1;
    size_t total = 0, so_far = 0, t = 0;
    for (size_t i = 0; i < count; i++)
        total += spelled_frames(graph, first + i);
    for (size_t i = 0; i < count && total > 0; i++) {
        so_far += spelled_frames(graph, first + i);
        for (; t < i + 1 + (frames - count) * so_far / total; t++)
            run[t] = (sfe_place){.slot = (uint32_t)(first + i),
                                 .node = (uint32_t)graph->slots[first + i] + 1};
    }
}

void sfe_fillers_share_frames(const sfe_graph *graph, sfe_place *path, size_t frames) {
    for (size_t first = 0, stop = 1; first < frames; first = stop++) {
        if (!is_in_unknown(graph, path[first]))
            continue;
        while (stop < frames && is_in_unknown(graph, path[stop]) &&
               path[stop].slot <= path[stop - 1].slot + 1)
            stop++;
        share_run(graph, path + first, stop - first);
    }
}

size_t sfe_filler_most_frames(const sfe_graph *graph, size_t slot) {
    return FRAMES_PER_WORD + spelled_frames(graph, slot);
}
