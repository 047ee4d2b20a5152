#include "cli/output/alignment.h"

static sfe_segment time_of(aligned_recording r, const sfe_span *span) {
    return sfe_span_time(span, r.alignment, r.frontend);
}

static bool add_span(aligned_recording r, const sfe_span *span, alignment_tier tier, writer *w,
                     sfe_error *error) {
    const bool is_word = tier == TIER_WORDS;
    const label next = {.time = time_of(r, span),
                        .name = is_word ? r.graph->sentence.words[span->word].spelling
                                        : sfe_span_phone_name(span, r.graph),
                        .confidence = span->confidence,
                        .is_word = is_word,
                        .has_fit = true,
                        .fit = span->fit,
                        .transcript_fit = r.alignment->fit};
    return writer_add_label(w, next, error);
}

static bool add_tier(aligned_recording r, alignment_tier tier, writer *w, sfe_error *error) {
    const sfe_alignment *a = r.alignment;
    const sfe_span *spans = tier == TIER_WORDS ? a->words : a->phones;
    const size_t count = tier == TIER_WORDS ? a->word_count : a->phone_count;
    for (size_t i = 0; i < count; i++)
        if (!add_span(r, &spans[i], tier, w, error))
            return false;
    return true;
}

bool alignment_write(aligned_recording r, alignment_tier tier, writer *w, sfe_error *error) {
    if (!w->format->end_tier)
        return add_tier(r, tier, w, error);
    const double end = time_of(r, &r.alignment->phones[r.alignment->phone_count - 1]).end;
    if (!add_tier(r, TIER_WORDS, w, error) || !writer_end_tier(w, "words", end, error))
        return false;
    return add_tier(r, TIER_PHONES, w, error);
}
