#include "model/phones/decoder.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

/* Chosen on LibriSpeech, where the errors are flat around them. Scores are natural logarithms. */
static const float prior_weight = 0.3f, sequence_weight = 1.25f, phone_bonus = 0.5f, beam = 12;

enum { STATES = SFE_PHONE_STATES, LAST = STATES - 1 };

/* A path, as far as the phone that it is in. Its earlier phones are among the decoder's exits. */
typedef struct {
    uint64_t first;    /* the frame at which it entered that phone */
    double posteriors; /* of that phone, summed since then */
    uint8_t before;    /* the phone before it */
    uint8_t count;     /* of all the phones before it, modulo 256 */
} path;

struct sfe_phone_decoder {
    const sfe_head *head;
    size_t lag, memory;
    uint64_t frames, decided_until;
    uint8_t decided; /* phones, modulo 256 */
    float *scores;   /* of the best path into each state, less the best of all; or -INFINITY */
    path *paths;
    path *exits; /* a ring: for each recent frame, the path that could leave each phone before it */
};

sfe_phone_decoder *sfe_phone_decoder_open(const sfe_head *head, size_t lag, sfe_error *error) {
    const size_t states = STATES * head->phones, paths = states + (lag + 1) * head->phones;
    const size_t memory = sizeof(sfe_phone_decoder) + paths * sizeof(path) + states * sizeof(float);
    sfe_phone_decoder *decoder = sfe_allocated(calloc(1, memory), error);
    if (!decoder)
        return NULL;
    decoder->head = head;
    decoder->lag = lag;
    decoder->memory = memory;
    decoder->paths = (path *)(decoder + 1);
    decoder->exits = decoder->paths + states;
    decoder->scores = (float *)(decoder->paths + paths);
    for (size_t s = 0; s < states; s++) {
        decoder->scores[s] = s % STATES == 0 ? 0 : -INFINITY;
        decoder->paths[s].before = (uint8_t)(head->silence < head->phones ? head->silence : 0);
    }
    return decoder;
}

size_t sfe_phone_decoder_memory(const sfe_phone_decoder *decoder) {
    return decoder->memory;
}

static path *exits_before(const sfe_phone_decoder *decoder, uint64_t frame) {
    return decoder->exits + frame % (decoder->lag + 1) * decoder->head->phones;
}

/* The best way into each phone, from the end of another. A trigram looks back along each state's
 * one best path, so it needs no more states than a bigram. */
SFE_VECTORISED static void find_entries(const sfe_phone_decoder *decoder, float *restrict scores,
                                        int32_t *restrict origins) {
    const size_t phones = decoder->head->phones;
    path *exits = exits_before(decoder, decoder->frames);
    for (size_t p = 0; p < phones; p++) {
        scores[p] = -INFINITY;
        origins[p] = 0;
    }
    for (size_t from = 0; from < phones; from++) {
        const float leaving = decoder->scores[STATES * from + LAST] + phone_bonus;
        if (leaving == -INFINITY)
            continue;
        exits[from] = decoder->paths[STATES * from + LAST];
        const float *restrict next = sfe_head_log_next(decoder->head, exits[from].before, from);
        for (size_t p = 0; p < phones; p++) {
            const float score = leaving + sequence_weight * next[p];
            origins[p] = score > scores[p] ? (int32_t)from : origins[p];
            scores[p] = score > scores[p] ? score : scores[p];
        }
    }
}

/* Silence that follows silence is the same phone going on. */
static void take_transitions(sfe_phone_decoder *decoder) {
    float entries[SFE_MAX_PHONES];
    int32_t origins[SFE_MAX_PHONES];
    find_entries(decoder, entries, origins);
    const path *exits = exits_before(decoder, decoder->frames);
    for (size_t p = 0; p < decoder->head->phones; p++) {
        float *scores = decoder->scores + STATES * p;
        path *paths = decoder->paths + STATES * p;
        for (size_t s = LAST; s > 0; s--) {
            if (scores[s - 1] > scores[s]) {
                scores[s] = scores[s - 1];
                paths[s] = paths[s - 1];
            }
        }
        if (entries[p] <= scores[0])
            continue;
        const size_t from = (size_t)origins[p];
        scores[0] = entries[p];
        paths[0] = exits[from];
        if (from != p || p != decoder->head->silence)
            paths[0] = (path){.first = decoder->frames,
                              .before = (uint8_t)from,
                              .count = (uint8_t)(exits[from].count + 1)};
    }
}

/* Lists the states that stay within the beam, the best first, and returns how many they are. */
SFE_VECTORISED static size_t take_frame(sfe_phone_decoder *decoder, const float *posteriors,
                                        uint16_t *live) {
    const size_t states = STATES * decoder->head->phones;
    float logs[STATES * SFE_MAX_PHONES], *scores = decoder->scores, best = -INFINITY;
    memcpy(logs, posteriors, states * sizeof *logs);
    sfe_map(sfe_log, logs, states);
    if (decoder->head->silence < decoder->head->phones)
        for (size_t s = 0; s < STATES; s++)
            logs[STATES * decoder->head->silence + s] += decoder->head->silence_bonus;
#pragma omp simd reduction(max : best)
    for (size_t s = 0; s < states; s++) {
        scores[s] += logs[s] - prior_weight * decoder->head->log_priors[s];
        best = scores[s] > best ? scores[s] : best;
    }
    size_t count = 0;
    for (size_t s = 0; s < states; s++) {
        scores[s] = scores[s] - best < -beam ? -INFINITY : scores[s] - best;
        if (scores[s] == -INFINITY)
            continue;
        decoder->paths[s].posteriors += sfe_phone_posterior(posteriors, s / STATES);
        live[count++] = (uint16_t)s;
        if (scores[s] == 0) { /* It is the best, so it changes places with the first. */
            live[count - 1] = live[0];
            live[0] = (uint16_t)s;
        }
    }
    return count;
}

/* The first phone that is not decided, on the path into a state. It stops at the present frame if
 * the path is still in it. */
static sfe_decoded_phone next_phone(const sfe_phone_decoder *decoder, size_t state) {
    const path *p = &decoder->paths[state];
    sfe_decoded_phone next = {
        .first = decoder->decided_until, .stop = decoder->frames, .phone = state / STATES};
    while (p->count != decoder->decided) {
        next.stop = p->first;
        next.phone = p->before;
        p = &exits_before(decoder, p->first)[p->before];
    }
    next.confidence = (float)fmin(p->posteriors / (double)(next.stop - p->first), 1);
    return next;
}

static bool is_overdue(const sfe_phone_decoder *decoder, sfe_decoded_phone phone) {
    return phone.stop + decoder->lag < decoder->frames;
}

/* Whether the path into a state has that phone next, and has left it. Paths may differ on where. */
static bool has_left(const sfe_phone_decoder *decoder, size_t state, size_t phone) {
    const sfe_decoded_phone next = next_phone(decoder, state);
    return next.phone == phone && next.stop < decoder->frames;
}

static bool is_agreed(const sfe_phone_decoder *decoder, const uint16_t *live, size_t count,
                      size_t phone) {
    for (size_t i = 0; i < count; i++)
        if (!has_left(decoder, live[i], phone))
            return false;
    return true;
}

/* Prunes the paths that contradict the phone, and returns how many are left. */
static size_t decide(sfe_phone_decoder *decoder, sfe_decoded_phone phone, uint16_t *live,
                     size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!has_left(decoder, live[i], phone.phone))
            decoder->scores[live[i]] = -INFINITY;
    decoder->decided++;
    decoder->decided_until = phone.stop;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (decoder->scores[live[i]] > -INFINITY && next_phone(decoder, live[i]).stop > phone.stop)
            live[kept++] = live[i];
        else
            decoder->scores[live[i]] = -INFINITY;
    }
    return kept;
}

bool sfe_phone_decoder_push(sfe_phone_decoder *decoder, const float *posteriors,
                            sfe_buffer *decided, sfe_error *error) {
    uint16_t live[STATES * SFE_MAX_PHONES];
    if (decoder->frames > 0)
        take_transitions(decoder);
    size_t count = take_frame(decoder, posteriors, live);
    decoder->frames++;
    for (;;) {
        const sfe_decoded_phone next = next_phone(decoder, live[0]);
        if (!is_overdue(decoder, next) && !is_agreed(decoder, live, count, next.phone))
            break;
        if (!sfe_buffer_append(decided, &next, sizeof next, error))
            return false;
        count = decide(decoder, next, live, count);
    }
    for (size_t i = 1; i < count; i++)
        if (is_overdue(decoder, next_phone(decoder, live[i])))
            decoder->scores[live[i]] = -INFINITY;
    return true;
}

static size_t best_state(const sfe_phone_decoder *decoder) {
    size_t best = 0;
    while (decoder->scores[best] < 0)
        best++;
    return best;
}

bool sfe_phone_decoder_finish(sfe_phone_decoder *decoder, sfe_buffer *decided, sfe_error *error) {
    const size_t best = best_state(decoder);
    for (; decoder->decided_until < decoder->frames; decoder->decided++) {
        const sfe_decoded_phone next = next_phone(decoder, best);
        if (!sfe_buffer_append(decided, &next, sizeof next, error))
            return false;
        decoder->decided_until = next.stop;
    }
    return true;
}

uint64_t sfe_phone_decoder_frames(const sfe_phone_decoder *decoder) {
    return decoder->frames;
}

sfe_likely_phone sfe_phone_decoder_likely(const sfe_phone_decoder *decoder, uint64_t frame) {
    const size_t best = best_state(decoder);
    const path *p = &decoder->paths[best];
    size_t phone = best / STATES;
    while (p->first > frame) {
        phone = p->before;
        p = &exits_before(decoder, p->first)[phone];
    }
    return (sfe_likely_phone){
        .first = p->first, .phone = phone, .is_repeat = p->first > 0 && p->before == phone};
}
