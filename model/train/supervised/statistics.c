#include "model/train/supervised/statistics.h"

#include <math.h>
#include <stdlib.h>

/* A starting head's figures count as an hour of speech. */
static const double start_frames = 360000, start_phones = 40000;

/* After any two phones, the bigram counts as this many examples. */
static const double bigram_examples = 30;

/* It removes many of the phones that are heard in other sounds. The larger one can drown a weak
 * model's speech, so it is only for a new head that was given such sounds to learn. */
static const double usual_silence_bonus = 1, larger_silence_bonus = 2;

typedef struct {
    size_t phones;
    const sfe_head *start; /* empty unless its phones are kept */
    double *priors;        /* frames of each state */
    double *bigram;        /* pairs of phones */
    double *trigram;       /* triples; NULL if there are too many phones */
} counts;

static void count_span(counts *c, const uint16_t *targets, sfe_frame_span span) {
    const size_t stop = span.first + span.count;
    size_t pair = SIZE_MAX; /* the last phone and this one, if both are known */
    for (size_t t = span.first, end; t < stop; t = end) {
        end = sfe_phone_end(targets, t, stop);
        if (targets[t] == SFE_NO_TARGET)
            continue;
        const size_t phone = targets[t] / SFE_PHONE_STATES;
        for (size_t s = 0; s < SFE_PHONE_STATES; s++)
            c->priors[SFE_PHONE_STATES * phone + s] += (double)(end - t) / SFE_PHONE_STATES;
        if (end == stop || targets[end] == SFE_NO_TARGET) {
            pair = SIZE_MAX;
            continue;
        }
        const size_t next = targets[end] / SFE_PHONE_STATES;
        if (c->trigram && pair != SIZE_MAX)
            c->trigram[pair * c->phones + next]++;
        pair = phone * c->phones + next;
        c->bigram[pair]++;
    }
}

/* How often the starting head counts as having met phone b after phone a. */
static double start_pairs(const sfe_head *start, size_t a, size_t b) {
    double share = 0;
    for (size_t s = 0; s < SFE_PHONE_STATES; s++)
        share += expf(start->log_priors[SFE_PHONE_STATES * a + s]);
    return start_phones * share * expf(start->log_bigram[a * start->phones + b]);
}

static void count_start(counts *c) {
    const sfe_head *start = c->start;
    for (size_t s = 0; s < SFE_PHONE_STATES * start->phones; s++)
        c->priors[s] += start_frames * expf(start->log_priors[s]);
    for (size_t a = 0; a < start->phones; a++)
        for (size_t b = 0; b < start->phones; b++)
            c->bigram[a * c->phones + b] += start_pairs(start, a, b);
}

/* Turns counts into probabilities. A little more on each leaves nothing impossible. */
static void smooth(double *values, size_t size, double more) {
    double total = 0;
    for (size_t i = 0; i < size; i++)
        total += values[i] + more;
    for (size_t i = 0; i < size; i++)
        values[i] = (values[i] + more) / total;
}

/* The bigram is finished. It is bent as the starting head's trigram bends that head's bigram. */
static void estimate_after(const counts *c, size_t a, size_t b) {
    const sfe_head *start = c->start;
    const bool is_known = a < start->phones && b < start->phones;
    double expected[SFE_MAX_TRIGRAM_PHONES];
    memcpy(expected, c->bigram + b * c->phones, c->phones * sizeof *expected);
    for (size_t p = 0; is_known && p < start->phones; p++)
        expected[p] *=
            expf(sfe_head_log_next(start, a, b)[p] - start->log_bigram[b * start->phones + p]);
    smooth(expected, c->phones, 0);
    const double examples = bigram_examples + (is_known ? start_pairs(start, a, b) : 0);
    double *row = c->trigram + (a * c->phones + b) * c->phones;
    for (size_t p = 0; p < c->phones; p++)
        row[p] += examples * expected[p];
    smooth(row, c->phones, 1e-12);
}

static void set_tensor(sfe_tensor_file *model, const char *name, size_t rows, size_t columns,
                       const double *values) {
    const sfe_tensor *earlier = sfe_tensor_file_lookup(model, name);
    for (size_t i = 0; earlier && i < earlier->rows * earlier->columns; i++)
        earlier->values[i] = (float)values[i];
    if (!earlier)
        sfe_tensor_file_add_rounded(model, name, rows, columns, values);
}

static double choose_silence_bonus(const sfe_head *start, bool has_sounds) {
    if (start->phones)
        return start->silence_bonus;
    return has_sounds ? larger_silence_bonus : usual_silence_bonus;
}

static void estimate(counts *c, double silence_bonus, sfe_tensor_file *model) {
    const size_t states = SFE_PHONE_STATES * c->phones, pairs = c->phones * c->phones;
    const double more = c->start->phones ? 0.01 : 0.5; /* That head's figures are smooth already. */
    count_start(c);
    smooth(c->priors, states, more);
    set_tensor(model, "head.priors", SFE_VECTOR, states, c->priors);
    for (size_t p = 0; p < c->phones; p++)
        smooth(c->bigram + p * c->phones, c->phones, more);
    set_tensor(model, "head.bigram", c->phones, c->phones, c->bigram);
    set_tensor(model, "head.silence_bonus", SFE_VECTOR, 1, &silence_bonus);
    if (!c->trigram)
        return;
    for (size_t a = 0; a < c->phones; a++)
        for (size_t b = 0; b < c->phones; b++)
            estimate_after(c, a, b);
    set_tensor(model, "head.trigram", pairs, c->phones, c->trigram);
}

bool sfe_phone_statistics_store(sfe_sequence_trainer *trainer, const sfe_phone_set *phones,
                                sfe_error *error) {
    const size_t states = SFE_PHONE_STATES * phones->count, pairs = phones->count * phones->count;
    const size_t triples = phones->count <= SFE_MAX_TRIGRAM_PHONES ? pairs * phones->count : 0;
    const sfe_frame_set *set = &trainer->partition.training;
    counts c = {.phones = phones->count,
                .start = phones->kept ? &trainer->recipe->init->head : &(sfe_head){0}};
    c.priors = sfe_allocated(calloc(states + pairs + triples, sizeof(double)), error);
    if (!c.priors)
        return false;
    c.bigram = c.priors + states;
    c.trigram = triples ? c.bigram + pairs : NULL;
    for (size_t i = 0; i < sfe_frame_set_span_count(set); i++)
        count_span(&c, sfe_frame_store_targets(&trainer->speech), sfe_frame_set_spans(set)[i]);
    sfe_all_reduce(trainer->parallel, c.priors, states + pairs + triples);
    const bool has_sounds = trainer->recipe->non_speech != NULL;
    estimate(&c, choose_silence_bonus(c.start, has_sounds), &trainer->model);
    sfe_head_store_names(&trainer->model, phones->names, phones->count);
    free(c.priors);
    return true;
}
