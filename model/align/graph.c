#include "model/align/graph.h"

#include <stdlib.h>

static uint16_t phone_of(const sfe_lexicon *lexicon, uint32_t sound) {
    if (sound >= SFE_FIRST_LETTER)
        return sfe_lexicon_letter(lexicon, (int32_t)(sound - SFE_FIRST_LETTER));
    return lexicon->phone_of[sound];
}

/* Whether the pronunciation that starts at `last` has the phones of one from `first` on. Two that
 * differ only in stress may. */
static bool is_repeated(const sfe_node *first, const sfe_node *last, size_t length) {
    for (const sfe_node *other = first; other + length <= last; other++) {
        size_t same = 0;
        while (same < length && other[same].phone == last[same].phone &&
               other[same].is_first == last[same].is_first &&
               other[same].is_last == last[same].is_last)
            same++;
        if (same == length)
            return true;
    }
    return false;
}

/* Writes a part's pronunciations from `first` on, and returns how many nodes they take. */
static size_t add_variants(const sfe_graph *graph, const sfe_word_part *part, sfe_node *first) {
    if (part->variants == 0) {
        *first = (sfe_node){.phone = SFE_FILLER, .is_first = true, .is_last = true};
        return 1;
    }
    const uint32_t *sounds = graph->sentence.sounds + part->first;
    sfe_node *next = first;
    for (size_t v = 0; v < part->variants; v++) {
        size_t length = 0;
        for (; sounds[length] != SFE_END_OF_SOUNDS; length++)
            next[length] = (sfe_node){.phone = phone_of(graph->lexicon, sounds[length]),
                                      .is_first = length == 0,
                                      .is_last = sounds[length + 1] == SFE_END_OF_SOUNDS};
        sounds += length + 1;
        if (!is_repeated(first, next, length))
            next += length;
    }
    return (size_t)(next - first);
}

static size_t shortest_variant(const sfe_node *nodes, size_t count) {
    size_t shortest = count, length = 0;
    for (size_t n = 0; n < count; n++) {
        length = nodes[n].is_first ? 1 : length + 1;
        if (nodes[n].is_last)
            shortest = sfe_min(shortest, length);
    }
    return shortest;
}

static void add_to_plain(sfe_graph *graph, const sfe_node *node) {
    do
        graph->plain[graph->plain_count++] = node->phone;
    while (!node++->is_last);
}

bool sfe_graph_make(sfe_graph *graph, const sfe_lexicon *lexicon, const char *text,
                    sfe_error *error) {
    const sfe_sentence *sentence = &graph->sentence;
    graph->lexicon = lexicon;
    if (!sfe_sentence_read(&graph->sentence, text, lexicon->dictionary, lexicon, error))
        return false;
    graph->slot_count = sentence->part_count + 1;
    const size_t sounds = sfe_buffer_size(&sentence->sound_storage) / sizeof *sentence->sounds;
    const size_t most_nodes = sounds + 2 * graph->slot_count;
    graph->nodes = calloc(most_nodes, sizeof *graph->nodes);
    graph->plain = calloc(most_nodes, sizeof *graph->plain);
    graph->slots = calloc(graph->slot_count + 1, sizeof *graph->slots);
    if (!graph->nodes || !graph->plain || !graph->slots)
        return sfe_fail_memory(error);
    size_t least_phones = 0;
    for (size_t s = 0; s < graph->slot_count; s++) {
        sfe_node *pause = graph->nodes + graph->slots[s];
        size_t count = 0;
        *pause = (sfe_node){.phone = (uint16_t)lexicon->silence};
        if (s < sentence->part_count) {
            count = add_variants(graph, &sentence->parts[s], pause + 1);
            least_phones += shortest_variant(pause + 1, count);
            add_to_plain(graph, pause + 1);
        }
        graph->slots[s + 1] = graph->slots[s] + 1 + count;
    }
    graph->least_frames = SFE_PHONE_STATES * sfe_max(least_phones, 1);
    return true;
}

void sfe_graph_free(sfe_graph *graph) {
    sfe_sentence_free(&graph->sentence);
    free(graph->nodes);
    free(graph->plain);
    free(graph->slots);
    *graph = (sfe_graph){0};
}
