#include "model/corpus/corpus.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *sfe_utterance_name(const sfe_utterance *utterance) {
    if (utterance->is_command || utterance->end > 0 || utterance->offset)
        return utterance->key;
    return strcmp(utterance->path, "-") == 0 ? "standard input" : utterance->path;
}

sfe_source *sfe_utterance_open(const sfe_utterance *utterance, bool headerless, sfe_error *error) {
    const bool is_part = utterance->end > 0 || utterance->offset > 0;
    const sfe_source_options options = {.is_headerless = headerless,
                                        .offset = utterance->offset,
                                        .cache = is_part ? utterance->cache : NULL};
    sfe_source *source = utterance->is_command ? sfe_source_run(utterance->path, error)
                                               : sfe_source_open(utterance->path, options, error);
    if (!is_part)
        return source;
    const double end = utterance->end > 0 ? utterance->end : INFINITY;
    if (source && sfe_source_select(source, utterance->start, end, error))
        return source;
    sfe_error_locate(error, "%s", utterance->path);
    sfe_source_close(source);
    return NULL;
}

static void free_strings(sfe_utterance *utterance) {
    free(utterance->key);
    free(utterance->path);
    free(utterance->speaker);
    free(utterance->recording);
    free(utterance->text);
    free(utterance->text_path);
}

/* Replaces a borrowed string, unless it is NULL, with a copy. False for lack of memory. */
static bool own(char **text) {
    if (!*text)
        return true;
    *text = strdup(*text);
    return *text != NULL;
}

bool sfe_corpus_add(sfe_corpus *corpus, const sfe_utterance *utterance, sfe_error *error) {
    if (utterance->end > 0 && !corpus->cache) {
        corpus->cache = sfe_sound_file_cache_open(error);
        if (!corpus->cache)
            return false;
    }
    sfe_utterance copy = *utterance;
    copy.cache = corpus->cache;
    if (!copy.recording)
        copy.recording = copy.key;
    char **strings[] = {&copy.key,       &copy.path, &copy.speaker,
                        &copy.recording, &copy.text, &copy.text_path};
    bool is_copied = true;
    for (size_t i = 0; i < SFE_COUNT(strings); i++)
        is_copied &= own(strings[i]);
    if (!is_copied || !sfe_buffer_append(&corpus->storage, &copy, sizeof copy, error)) {
        free_strings(&copy);
        return sfe_fail_memory(error);
    }
    corpus->utterances = sfe_buffer_data(&corpus->storage);
    corpus->count++;
    return true;
}

void sfe_corpus_free(sfe_corpus *corpus) {
    for (size_t i = 0; i < corpus->count; i++)
        free_strings(&corpus->utterances[i]);
    sfe_buffer_free(&corpus->storage);
    free(corpus->text_path);
    sfe_sound_file_cache_close(corpus->cache);
    *corpus = (sfe_corpus){0};
}

static int by_speaker(const void *a, const void *b, void *utterances) {
    const sfe_utterance *all = utterances;
    return strcmp(all[*(const size_t *)a].speaker, all[*(const size_t *)b].speaker);
}

bool sfe_corpus_number_speakers(sfe_corpus *corpus, sfe_error *error) {
    size_t *order = sfe_allocated(calloc(corpus->count + 1, sizeof *order), error);
    if (!order)
        return false;
    for (size_t i = 0; i < corpus->count; i++)
        order[i] = i;
    qsort_r(order, corpus->count, sizeof *order, by_speaker, corpus->utterances);
    for (size_t i = 0; i < corpus->count; i++) {
        if (i == 0 || by_speaker(&order[i - 1], &order[i], corpus->utterances) != 0)
            corpus->speaker_count++;
        corpus->utterances[order[i]].speaker_index = corpus->speaker_count - 1;
    }
    free(order);
    return true;
}

bool sfe_corpus_subset(sfe_corpus *subset, const sfe_corpus *corpus, const bool *keep,
                       sfe_error *error) {
    subset->is_tree = corpus->is_tree;
    subset->has_folder_speakers = corpus->has_folder_speakers;
    subset->has_keys = corpus->has_keys;
    subset->text_path = corpus->text_path;
    if (!own(&subset->text_path))
        return sfe_fail_memory(error);
    for (size_t i = 0; i < corpus->count; i++)
        if (keep[i] && !sfe_corpus_add(subset, &corpus->utterances[i], error))
            return false;
    return sfe_corpus_number_speakers(subset, error);
}
