#include "cli/plots/aligned_labels.h"

#include "cli/console.h"
#include "cli/dictionaries.h"
#include "cli/shared_options.h"

#include <stdlib.h>

static bool fill(aligned_labels *a, bool is_words, sfe_error *error) {
    sfe_labels *labels = is_words ? &a->words : &a->phones;
    const sfe_span *spans = is_words ? a->alignment.words : a->alignment.phones;
    const size_t count = is_words ? a->alignment.word_count : a->alignment.phone_count;
    labels->segments = calloc(count + 1, sizeof *labels->segments);
    labels->labels = calloc(count + 1, sizeof *labels->labels);
    if (!labels->segments || !labels->labels)
        return sfe_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        labels->segments[i] =
            sfe_span_time(&spans[i], &a->alignment, &a->extraction.model->frontend);
        labels->labels[i].name = is_words ? a->graph.sentence.words[spans[i].word].spelling
                                          : sfe_span_phone_name(&spans[i], &a->graph);
    }
    labels->count = count;
    return true;
}

bool aligned_labels_make(aligned_labels *a, const char *path, const sfe_model *model,
                         sfe_options audio, sfe_error *error) {
    a->extraction = (sfe_extraction){
        .model = model, .options = sfe_options_for_alignment(audio), .monitor = &console};
    if (!sfe_extraction_prepare(&a->extraction, error))
        return false;
    if (!corpus_of_recording(&a->corpus, path, &audio, error))
        return false;
    if (!read_transcripts(&a->corpus, path, a->text_path, error))
        return false;
    if (!load_lexicon(&a->lexicon, &a->dictionary, &a->dictionaries, &model->head, error))
        return false;
    const sfe_utterance *recording = a->corpus.utterances;
    if (!sfe_graph_of_utterance(&a->graph, &a->lexicon, recording, error))
        return false;
    if (!sfe_extraction_measure_one(&a->extraction, recording, error))
        return false;
    if (!sfe_align_recording(&a->extraction, recording, &a->graph, &a->alignment, error))
        return false;
    const double period = sfe_frontend_period(&model->frontend);
    if (!sfe_alignment_check(&a->alignment, &a->graph, period, &a->misfit))
        sfe_error_locate(&a->misfit, "%s", path);
    return fill(a, true, error) && fill(a, false, error);
}

void aligned_labels_free(aligned_labels *a) {
    sfe_labels_free(&a->words);
    sfe_labels_free(&a->phones);
    sfe_alignment_free(&a->alignment);
    sfe_graph_free(&a->graph);
    sfe_dictionary_free(a->dictionary);
    sfe_extraction_free(&a->extraction);
    sfe_corpus_free(&a->corpus);
}
