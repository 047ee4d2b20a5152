/* An alignment as labels. */
#pragma once

#include "cli/output/writer.h"
#include "model/align/recording.h"

typedef enum { TIER_PHONES, TIER_WORDS } alignment_tier;

typedef struct {
    const sfe_alignment *alignment;
    const sfe_graph *graph;
    const sfe_frontend *frontend;
} aligned_recording;

/* Adds both tiers if the format has tiers, and otherwise that one. */
bool alignment_write(aligned_recording aligned, alignment_tier tier, writer *w, sfe_error *error);
