/* The ways in which a sentence can be spoken, as phones. One that is made never changes, so threads
 * may share it.
 *
 * Each part of a word has a slot: first an optional pause, and then the part's pronunciations, one
 * after another. A last slot holds only the pause that ends the recording. */
#pragma once

#include "model/align/sentence.h"

/* A phone at one place in the sentence. */
typedef struct {
    uint16_t phone;         /* or SFE_FILLER */
    bool is_first, is_last; /* in its pronunciation */
} sfe_node;

typedef struct {
    const sfe_lexicon *lexicon;
    sfe_sentence sentence;
    sfe_node *nodes;
    size_t slot_count;
    size_t *slots;       /* the first node of each, and then the count of nodes */
    size_t least_frames; /* that the quickest pronunciation takes */
    /* Each word's first pronunciation, with no pauses. An unknown word is one SFE_FILLER. */
    uint16_t *plain;
    size_t plain_count;
} sfe_graph;

/* The state of speech that the transcript does not have, in a slot's pause. */
enum { SFE_STRAY = SFE_PHONE_STATES };

/* Where a path is in one frame. */
typedef struct {
    uint32_t slot, node;
    uint8_t state; /* of the node, or SFE_STRAY */
} sfe_place;

/* Fills a zeroed graph, which the caller frees whatever the outcome. The lexicon must outlive it.
 */
bool sfe_graph_make(sfe_graph *graph, const sfe_lexicon *lexicon, const char *text,
                    sfe_error *error);
void sfe_graph_free(sfe_graph *graph);
