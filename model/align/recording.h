/* Aligns a sentence with a recording, by a model's phone head. Safe on any thread. */
#pragma once

#include "model/align/search.h"
#include "model/corpus/extraction.h"

/* Turns a frame's posteriors from a head into the scores that a search takes, in place. */
void sfe_score_posteriors(float *posteriors, const float *log_priors, size_t states);

/* The same options, asking for the rows that sfe_align_recording needs. */
sfe_options sfe_options_for_alignment(sfe_options options);

/* sfe_graph_make, from an utterance's text. Fails with SFE_E_DATA if it has none. */
bool sfe_graph_of_utterance(sfe_graph *graph, const sfe_lexicon *lexicon,
                            const sfe_utterance *utterance, sfe_error *error);

/* Fills a zeroed alignment, which the caller frees whatever the outcome. The extraction must have
 * those options, and the graph's lexicon must have the phones of its model. Errors name the
 * utterance. */
bool sfe_align_recording(const sfe_extraction *extraction, const sfe_utterance *utterance,
                         const sfe_graph *graph, sfe_alignment *alignment, sfe_error *error);

/* When a phone or a word of the alignment starts and ends, in seconds. */
sfe_segment sfe_span_time(const sfe_span *span, const sfe_alignment *alignment,
                          const sfe_frontend *frontend);

/* The name of a phone of the alignment. A filler is spn. */
const char *sfe_span_phone_name(const sfe_span *span, const sfe_graph *graph);
