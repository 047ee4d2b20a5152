#include "model/align/trellis.h"

#include "model/align/fillers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STATES = SFE_PHONE_STATES, LAST = STATES - 1, ROW = STATES * SFE_MAX_PHONES };

/* Costs are natural logarithms, and were chosen on LibriSpeech. */
typedef struct {
    float pause;                    /* for a pause between words */
    float stray, stray_frame;       /* for a stretch of stray speech, and for each of its frames */
    float skip, skipped_slot;       /* for a run of unspoken words, and for each of them */
    float long_filler_frame;        /* for a frame past the time that an unknown word can take */
    size_t least_reach, most_reach; /* slots that are searched on each side of the best */
} rules;

static const rules rules_of[] = {
    [SFE_ALIGN_TOLERANT] = {.pause = 2,
                            .stray = 30,
                            .stray_frame = 3,
                            .skip = 100,
                            .skipped_slot = 2,
                            .long_filler_frame = 6,
                            .least_reach = 12,
                            .most_reach = 1000},
    /* Words are skipped only if the audio ends before the search has reached them. */
    [SFE_ALIGN_FORCED] = {.stray = INFINITY,
                          .skip = 1e9f,
                          .long_filler_frame = 100,
                          .least_reach = 128,
                          .most_reach = 128},
};

/* What a frame costs in an unknown word. */
static const float filler_frame = 2;

/* Silence costs this much more inside stray speech, so that the silence at its ends is a pause. */
static const float inner_silence = 0.5f;

/* While the best path loses more than this in each frame of speech, the search reaches further. */
static const float usual_loss = 2, slots_per_loss = 2;

/* What comes just before a slot's word, its pause or its stray speech. */
typedef enum { AFTER_WORD, AFTER_PAUSE, AFTER_STRAY } origin;

/* The choices that the best paths made in one slot, on their way into a frame. */
typedef struct {
    uint8_t variant;      /* of the word before, from 0 */
    bool is_word_skipped; /* The word before was not spoken at all. */
    bool skip_goes_on;    /* A path that skips this slot's word has skipped that one too. */
    uint8_t to_word, to_pause, to_stray; /* origins */
} slot_choices;

/* The slots that were searched in a frame. Their choices start at `offset`, and are followed by a
 * byte for each of their nodes, in which bit s says that state s was entered in this frame. */
typedef struct {
    size_t first, stop, offset;
    float doubt; /* the loss beyond the usual that the best path has lately had */
} column;

typedef struct {
    float states[STATES];
    uint32_t age; /* of a filler: the frames that the best path has spent in its last state */
} node_scores;

struct sfe_trellis {
    const sfe_graph *graph;
    const rules *rules;
    node_scores *nodes; /* of the best path into each; valid in the slots that were last searched */
    float *strays;      /* likewise, for each slot */
    size_t first, stop; /* those slots */
    size_t best_slot;
    float best_score, doubt;
    bool has_begun;
    sfe_buffer columns, choices;
};

sfe_trellis *sfe_trellis_open(const sfe_graph *graph, sfe_align_mode mode, sfe_error *error) {
    sfe_trellis *trellis = sfe_allocated(calloc(1, sizeof *trellis), error);
    if (!trellis)
        return NULL;
    trellis->graph = graph;
    trellis->rules = &rules_of[mode];
    trellis->nodes = calloc(graph->slots[graph->slot_count], sizeof *trellis->nodes);
    trellis->strays = calloc(graph->slot_count, sizeof *trellis->strays);
    if (trellis->nodes && trellis->strays)
        return trellis;
    sfe_trellis_close(trellis);
    return sfe_allocated(NULL, error);
}

void sfe_trellis_close(sfe_trellis *trellis) {
    if (!trellis)
        return;
    free(trellis->nodes);
    free(trellis->strays);
    sfe_buffer_free(&trellis->columns);
    sfe_buffer_free(&trellis->choices);
    free(trellis);
}

size_t sfe_trellis_memory(const sfe_trellis *trellis) {
    return sfe_buffer_size(&trellis->columns) + sfe_buffer_size(&trellis->choices);
}

bool sfe_trellis_is_in_doubt(const sfe_trellis *trellis) {
    return trellis->doubt > 0;
}

static float larger(float a, float b) {
    return a > b ? a : b;
}

/* No path is yet in a slot that joins the search. */
static void search_up_to(sfe_trellis *trellis, size_t stop) {
    const size_t *slots = trellis->graph->slots;
    for (size_t s = trellis->stop; s < stop; s++) {
        trellis->strays[s] = -INFINITY;
        for (size_t n = slots[s]; n < slots[s + 1]; n++)
            trellis->nodes[n] = (node_scores){.states = {-INFINITY, -INFINITY, -INFINITY}};
    }
    trellis->stop = stop;
}

/* Takes a node into the next frame, and returns which of its states were entered. */
static inline uint8_t advance_node(node_scores *node, float entry, const float *scores) {
    const float a = node->states[0], b = node->states[1], c = node->states[2];
    node->states[0] = larger(entry, a) + scores[0];
    node->states[1] = larger(a, b) + scores[1];
    node->states[2] = larger(b, c) + scores[2];
    return (uint8_t)((entry > a) | (a > b) << 1 | (b > c) << 2);
}

/* Only the last state is cheap to stay in, and only for a while. Otherwise an unknown word would
 * take in any amount of speech. `offset` is what the frame's best state scores. */
static uint8_t advance_filler(const sfe_trellis *trellis, size_t slot, node_scores *node,
                              float entry, float offset) {
    node->age = node->states[1] > node->states[LAST] ? 0 : node->age + 1;
    const bool is_too_long = node->age > sfe_filler_most_frames(trellis->graph, slot);
    const float dear = offset - trellis->rules->long_filler_frame;
    return advance_node(node, entry,
                        (float[]){dear, dear, is_too_long ? dear : offset - filler_frame});
}

static inline float best_state(const float *states) {
    return larger(larger(states[0], states[1]), states[2]);
}

/* Gives the best of the scores of the origins, and returns which that is. */
static inline uint8_t choose(float word, float pause, float stray, float *best) {
    *best = larger(larger(word, pause), stray);
    if (*best == word)
        return AFTER_WORD;
    return *best == pause ? AFTER_PAUSE : AFTER_STRAY;
}

/* Takes every path into the next frame. `row` has each state's score. */
static void advance_slots(sfe_trellis *trellis, const float *row, float stray_score,
                          slot_choices *choices) {
    const sfe_graph *graph = trellis->graph;
    const rules costs = *trellis->rules;
    const size_t first = trellis->first, stop = trellis->stop, *slots = graph->slots;
    const sfe_node *restrict nodes = graph->nodes;
    node_scores *restrict scores = trellis->nodes;
    uint8_t *restrict entered = (uint8_t *)(choices + (stop - first));
    float spoken = trellis->has_begun ? -INFINITY : 0, skipped = -INFINITY, best = -INFINITY;
    uint8_t variant = 0;
    for (size_t s = first; s < stop; s++) {
        slot_choices choice = {.variant = variant, .is_word_skipped = skipped > spoken};
        const float arrived = larger(spoken, skipped), strayed = trellis->strays[s];
        const float paused = scores[slots[s]].states[LAST];
        const float pause_cost = s == 0 || s + 1 == graph->slot_count ? 0 : costs.pause;
        float to_word, to_pause, to_stray;
        choice.to_word = choose(arrived, paused, strayed, &to_word);
        choice.to_pause = choose(arrived - pause_cost, -INFINITY, strayed, &to_pause);
        choice.to_stray = choose(arrived - costs.stray, paused - costs.stray, strayed, &to_stray);
        choice.skip_goes_on = skipped > to_word - costs.skip;
        choices[s - first] = choice;
        skipped = larger(skipped, to_word - costs.skip) - costs.skipped_slot;

        trellis->strays[s] = to_stray + stray_score;
        float slot_best = trellis->strays[s], entry = to_pause;
        spoken = -INFINITY;
        variant = 0;
        for (size_t n = slots[s], ended = 0; n < slots[s + 1]; n++) {
            const float leaving = scores[n].states[LAST];
            if (nodes[n].phone == SFE_FILLER)
                *entered++ = advance_filler(trellis, s, &scores[n], entry, -trellis->best_score);
            else
                *entered++ = advance_node(&scores[n], entry, row + STATES * nodes[n].phone);
            slot_best = larger(slot_best, best_state(scores[n].states));
            entry = n == slots[s] || nodes[n].is_last ? to_word : leaving;
            if (nodes[n].is_last) {
                variant = leaving > spoken ? (uint8_t)ended : variant;
                spoken = larger(leaving, spoken);
                ended++;
            }
        }
        if (slot_best > best) {
            best = slot_best;
            trellis->best_slot = s;
        }
    }
    trellis->best_score = best;
    trellis->has_begun = true;
}

static bool add_column(sfe_trellis *trellis, const float *row, float stray_score,
                       sfe_error *error) {
    const size_t *slots = trellis->graph->slots;
    const column added = {.first = trellis->first,
                          .stop = trellis->stop,
                          .offset = sfe_buffer_size(&trellis->choices),
                          .doubt = trellis->doubt};
    const size_t size =
        (added.stop - added.first) * sizeof(slot_choices) + slots[added.stop] - slots[added.first];
    slot_choices *choices = sfe_buffer_room(&trellis->choices, size, error);
    if (!choices || !sfe_buffer_append(&trellis->columns, &added, sizeof added, error))
        return false;
    advance_slots(trellis, row, stray_score, choices);
    sfe_buffer_keep(&trellis->choices, size);
    return true;
}

bool sfe_trellis_advance(sfe_trellis *trellis, const float *scores, sfe_error *error) {
    const sfe_graph *graph = trellis->graph;
    const rules *r = trellis->rules;
    const size_t reach = r->least_reach + (size_t)(slots_per_loss * trellis->doubt);
    if (trellis->best_slot > trellis->first + reach)
        trellis->first = trellis->best_slot - reach;
    search_up_to(trellis, sfe_min(trellis->best_slot + reach + 1, graph->slot_count));

    /* The best path's score is taken off, so that sums stay small and exact. */
    float row[ROW];
    const float offset = -trellis->best_score;
    const float silence = best_state(scores + STATES * graph->lexicon->silence);
    for (size_t s = 0; s < STATES * graph->lexicon->phones; s++)
        row[s] = scores[s] + offset;
    if (!add_column(trellis, row, offset + larger(-r->stray_frame, silence - inner_silence), error))
        return false;

    const float most_doubt = (float)(r->most_reach - r->least_reach) / slots_per_loss;
    const bool is_speech = silence < 0;
    if (is_speech)
        trellis->doubt =
            fminf(larger(trellis->doubt - trellis->best_score - usual_loss, 0), most_doubt);
    return true;
}

static const column *column_of(const sfe_trellis *trellis, size_t frame) {
    return (const column *)sfe_buffer_data(&trellis->columns) + frame;
}

static size_t frame_count(const sfe_trellis *trellis) {
    return sfe_buffer_size(&trellis->columns) / sizeof(column);
}

static const slot_choices *choices_of(const sfe_trellis *trellis, const column *c, size_t slot) {
    const uint8_t *bytes = sfe_buffer_data(&trellis->choices);
    return (const slot_choices *)(bytes + c->offset) + (slot - c->first);
}

static sfe_place end_of_variant(const sfe_graph *graph, size_t slot, size_t variant) {
    size_t n = graph->slots[slot];
    for (size_t ended = 0; ended <= variant; ended += graph->nodes[n].is_last)
        n++;
    return (sfe_place){.slot = (uint32_t)slot, .node = (uint32_t)n, .state = LAST};
}

/* Where a path was in the frame before, given its origin in a slot of this frame. */
static sfe_place place_of(const sfe_trellis *trellis, const column *c, size_t slot, origin from) {
    while (from == AFTER_WORD && choices_of(trellis, c, slot)->is_word_skipped) {
        do
            slot--;
        while (choices_of(trellis, c, slot)->skip_goes_on);
        from = choices_of(trellis, c, slot)->to_word;
    }
    if (from == AFTER_WORD)
        return end_of_variant(trellis->graph, slot - 1, choices_of(trellis, c, slot)->variant);
    return (sfe_place){.slot = (uint32_t)slot,
                       .node = (uint32_t)trellis->graph->slots[slot],
                       .state = from == AFTER_PAUSE ? LAST : SFE_STRAY};
}

static sfe_place step_back(const sfe_trellis *trellis, const column *c, sfe_place place) {
    const sfe_graph *graph = trellis->graph;
    const slot_choices *choice = choices_of(trellis, c, place.slot);
    const uint8_t *entered = (const uint8_t *)choices_of(trellis, c, c->stop);
    if (place.state == SFE_STRAY)
        return place_of(trellis, c, place.slot, choice->to_stray);
    if (!(entered[place.node - graph->slots[c->first]] >> place.state & 1))
        return place;
    if (place.state > 0) {
        place.state--;
        return place;
    }
    if (place.node == graph->slots[place.slot])
        return place_of(trellis, c, place.slot, choice->to_pause);
    if (graph->nodes[place.node].is_first)
        return place_of(trellis, c, place.slot, choice->to_word);
    return (sfe_place){.slot = place.slot, .node = place.node - 1, .state = LAST};
}

static void trace(const sfe_trellis *trellis, size_t frames, sfe_place last, sfe_place *path) {
    path[frames - 1] = last;
    for (size_t t = frames - 1; t > 0; t--)
        path[t - 1] = step_back(trellis, column_of(trellis, t), path[t]);
}

void sfe_trellis_trace_best(const sfe_trellis *trellis, sfe_place *path) {
    const size_t *slots = trellis->graph->slots, slot = trellis->best_slot;
    sfe_place best = {.slot = (uint32_t)slot, .node = (uint32_t)slots[slot], .state = SFE_STRAY};
    for (size_t n = slots[slot]; n < slots[slot + 1]; n++)
        for (size_t s = 0; s < STATES; s++)
            if (trellis->nodes[n].states[s] == trellis->best_score)
                best = (sfe_place){.slot = best.slot, .node = (uint32_t)n, .state = (uint8_t)s};
    trace(trellis, frame_count(trellis), best, path);
}

/* One more frame shows the best way to where a word after the last would start. */
bool sfe_trellis_trace_end(sfe_trellis *trellis, sfe_place *path, sfe_error *error) {
    static const float nothing[ROW];
    const size_t frames = frame_count(trellis), end = trellis->graph->slot_count - 1;
    search_up_to(trellis, end + 1);
    if (!add_column(trellis, nothing, 0, error))
        return false;
    const column *c = column_of(trellis, frames);
    trace(trellis, frames, place_of(trellis, c, end, choices_of(trellis, c, end)->to_word), path);
    return true;
}

void sfe_trellis_restart(sfe_trellis *trellis, size_t frame, sfe_place place) {
    trellis->doubt = column_of(trellis, frame)->doubt;
    trellis->first = trellis->stop = trellis->best_slot = place.slot;
    trellis->best_score = 0;
    search_up_to(trellis, place.slot + 1);
    if (place.state == SFE_STRAY)
        trellis->strays[place.slot] = 0;
    else
        trellis->nodes[place.node].states[place.state] = 0;
    sfe_buffer_drop(&trellis->columns, sfe_buffer_size(&trellis->columns));
    sfe_buffer_drop(&trellis->choices, sfe_buffer_size(&trellis->choices));
}
