#include "model/train/transcripts/transcribed.h"

#include "model/align/tally.h"
#include "model/train/supervised/phone_set.h"

static bool survey(const sfe_transcribed *transcribed, sfe_tally *unknown, sfe_sha256 *hash,
                   sfe_error *error) {
    const sfe_dataset *dataset = transcribed->dataset;
    bool ok = true;
    for (size_t i = 0; ok && i < dataset->corpus.count; i++) {
        if (sfe_dataset_has_times(dataset, i))
            continue;
        sfe_graph graph = {0};
        ok = sfe_graph_make(&graph, &transcribed->lexicon, dataset->corpus.utterances[i].text,
                            error);
        if (ok) {
            sha256_update(hash, graph.slots[graph.slot_count] * sizeof *graph.nodes,
                          (const uint8_t *)graph.nodes);
            ok = sfe_tally_unknown_words(unknown, &graph.sentence, error);
        }
        sfe_graph_free(&graph);
    }
    return ok && sfe_tally_sort(unknown, error);
}

bool sfe_transcribed_open(sfe_transcribed *transcribed, const sfe_dictionary *dictionary,
                          const char *const *phones, size_t count,
                          char fingerprint[SFE_SHA256_TEXT_SIZE], sfe_error *error) {
    /* The dictionary's other phones are not in the transcripts, or were reported as too rare. */
    const sfe_monitor quiet = {0};
    if (!sfe_lexicon_init(&transcribed->lexicon, dictionary, phones, count, &quiet, error))
        return false;
    sfe_tally unknown = {0};
    sfe_sha256 hash;
    sha256_init(&hash);
    const bool ok = survey(transcribed, &unknown, &hash, error);
    if (ok)
        sfe_tally_warn_of_words(&unknown, &transcribed->parallel->monitor);
    sfe_sha256_text(&hash, fingerprint);
    sfe_tally_free(&unknown);
    return ok;
}

sfe_aligning sfe_aligning_begin(const sfe_transcribed *transcribed, size_t number) {
    const sfe_stored_utterance stored = sfe_frame_store_utterance(transcribed->store, number);
    return (sfe_aligning){.utterance = &transcribed->dataset->corpus.utterances[stored.index],
                          .has_times = sfe_dataset_has_times(transcribed->dataset, stored.index),
                          .frames = {transcribed->store, stored.first, stored.count},
                          .targets = sfe_frame_store_targets(transcribed->store) + stored.first};
}

void sfe_aligning_free(sfe_aligning *recording) {
    sfe_alignment_free(&recording->alignment);
    sfe_graph_free(&recording->graph);
}

void sfe_aligning_set_targets(const sfe_aligning *recording) {
    const sfe_alignment *alignment = &recording->alignment;
    for (size_t t = 0; t < recording->frames.count; t++)
        recording->targets[t] = SFE_NO_TARGET;
    for (const sfe_span *p = alignment->phones; p && p < alignment->phones + alignment->phone_count;
         p++)
        for (size_t t = p->first; p->phone != SFE_FILLER && t < p->stop; t++)
            recording->targets[t] = sfe_state_of(p->phone, t - p->first, p->stop - p->first);
}
