#include "model/train/supervised/statistics.h"

#include <math.h>
#include <stdlib.h>

/* A starting head's figures count as an hour of speech. */
static const double start_frames = 360000, start_phones = 40000;

typedef struct {
    size_t phones;
    double *priors; /* frames of each state */
    double *bigram; /* pairs of phones */
} counts;

static void count_store(counts *c, const sfe_frame_store *store) {
    const uint16_t *targets = sfe_frame_store_targets(store);
    for (size_t u = 0; u < sfe_frame_store_utterance_count(store); u++) {
        const sfe_stored_utterance utterance = sfe_frame_store_utterance(store, u);
        const size_t stop = utterance.first + utterance.count;
        for (size_t t = utterance.first, end; t < stop; t = end) {
            end = sfe_phone_end(targets, t, stop);
            if (targets[t] == SFE_NO_TARGET)
                continue;
            const size_t phone = targets[t] / SFE_PHONE_STATES;
            for (size_t s = 0; s < SFE_PHONE_STATES; s++)
                c->priors[SFE_PHONE_STATES * phone + s] += (double)(end - t) / SFE_PHONE_STATES;
            if (end < stop && targets[end] != SFE_NO_TARGET)
                c->bigram[phone * c->phones + targets[end] / SFE_PHONE_STATES]++;
        }
    }
}

static void count_start(counts *c, const sfe_head *start) {
    for (size_t s = 0; s < SFE_PHONE_STATES * start->phones; s++) {
        const size_t phone = s / SFE_PHONE_STATES;
        const double share = expf(start->log_priors[s]);
        c->priors[s] += start_frames * share;
        for (size_t next = 0; next < start->phones; next++)
            c->bigram[phone * c->phones + next] +=
                start_phones * share * expf(start->log_bigram[phone * start->phones + next]);
    }
}

/* Turns counts into probabilities. A little more on each leaves nothing impossible. */
static void smooth(double *values, size_t size, double more) {
    double total = 0;
    for (size_t i = 0; i < size; i++)
        total += values[i] + more;
    for (size_t i = 0; i < size; i++)
        values[i] = (values[i] + more) / total;
}

bool sfe_phone_statistics_store(const sfe_phone_set *phones, const sfe_frame_store *store,
                                const sfe_head *start, const sfe_parallel_context *parallel,
                                sfe_tensor_file *model, sfe_error *error) {
    const size_t states = SFE_PHONE_STATES * phones->count;
    const size_t size = states + phones->count * phones->count;
    counts c = {.phones = phones->count};
    c.priors = sfe_allocated(calloc(size, sizeof(double)), error);
    if (!c.priors)
        return false;
    c.bigram = c.priors + states;
    count_store(&c, store);
    sfe_all_reduce(parallel, c.priors, size);
    if (phones->kept)
        count_start(&c, start);
    const double more = phones->kept ? 0.01 : 0.5; /* That head's figures are smooth already. */
    smooth(c.priors, states, more);
    for (size_t p = 0; p < c.phones; p++)
        smooth(c.bigram + p * c.phones, c.phones, more);
    sfe_tensor_file_add_rounded(model, "head.priors", SFE_VECTOR, states, c.priors);
    sfe_tensor_file_add_rounded(model, "head.bigram", c.phones, c.phones, c.bigram);
    sfe_head_store_names(model, phones->names, phones->count);
    free(c.priors);
    return true;
}
