#include "model/train/sequence/partition.h"

#include "model/train/arena.h"

#include <math.h>

enum {
    HELD_OUT_PART = 20, /* A twentieth is wanted. */
    MAX_HELD_OUT_PART = 8,
    MAX_WANTED_SECONDS = 1200,
    BLOCK_FRAMES = 256,   /* Where no speaker can be held out, blocks of this size are. */
    BRIDGED_FRAMES = 100, /* A span goes on over a gap in the targets of up to this. */
};

typedef struct {
    sfe_partition *partition;
    const sfe_frame_store *store;
    const sfe_corpus *corpus;
    bool holds_out;
    double *frames;    /* of each speaker, that have targets */
    bool *is_held_out; /* of each speaker */
} dividing;

static size_t speaker_of(const dividing *job, sfe_stored_utterance utterance) {
    return job->corpus->utterances[utterance.index].speaker_index;
}

static void count_frames(const dividing *job) {
    const uint16_t *targets = sfe_frame_store_targets(job->store);
    for (size_t u = 0; u < sfe_frame_store_utterance_count(job->store); u++) {
        const sfe_stored_utterance utterance = sfe_frame_store_utterance(job->store, u);
        for (size_t t = 0; t < utterance.count; t++)
            job->frames[speaker_of(job, utterance)] +=
                targets[utterance.first + t] != SFE_NO_TARGET;
    }
}

/* Goes through the speakers by strides, since neighbours in a corpus tend to be alike. Returns how
 * many are held out. */
static size_t choose_speakers(const dividing *job, double period) {
    const size_t speakers = job->corpus->speaker_count;
    double total = 0, held = 0;
    size_t chosen = 0;
    for (size_t s = 0; s < speakers; s++)
        total += job->frames[s];
    const double wanted = fmin(total / HELD_OUT_PART, MAX_WANTED_SECONDS / period);
    const size_t stride = sfe_max(HELD_OUT_PART, (size_t)(total / fmax(wanted, 1)));
    for (size_t first = 0; first < stride; first++) {
        for (size_t s = first; s < speakers && held < wanted; s += stride) {
            if (job->frames[s] == 0 || held + job->frames[s] > total / MAX_HELD_OUT_PART)
                continue;
            held += job->frames[s];
            job->is_held_out[s] = true;
            chosen++;
        }
    }
    return held < wanted / 2 ? 0 : chosen;
}

static bool add_frame(sfe_frame_set *set, size_t utterance, size_t frame, sfe_error *error) {
    const size_t spans = sfe_frame_set_span_count(set);
    sfe_frame_span *last =
        spans ? (sfe_frame_span *)sfe_buffer_data(&set->spans) + spans - 1 : NULL;
    set->labelled++;
    if (last && last->utterance == utterance &&
        frame <= last->first + last->count + BRIDGED_FRAMES) {
        last->count = frame + 1 - last->first;
        set->frames = last->before + last->count;
        return true;
    }
    const sfe_frame_span span = {
        .utterance = utterance, .first = frame, .count = 1, .before = set->frames++};
    return sfe_buffer_append(&set->spans, &span, sizeof span, error);
}

static bool divide(const dividing *job, sfe_error *error) {
    sfe_partition *partition = job->partition;
    const uint16_t *targets = sfe_frame_store_targets(job->store);
    for (size_t u = 0, seen = 0; u < sfe_frame_store_utterance_count(job->store); u++) {
        const sfe_stored_utterance utterance = sfe_frame_store_utterance(job->store, u);
        for (size_t t = utterance.first; t < utterance.first + utterance.count; t++) {
            if (targets[t] == SFE_NO_TARGET)
                continue;
            const bool is_held_out = partition->held_out_speakers
                                         ? job->is_held_out[speaker_of(job, utterance)]
                                         : seen++ / BLOCK_FRAMES % HELD_OUT_PART == 1;
            sfe_frame_set *set =
                job->holds_out && is_held_out ? &partition->held_out : &partition->training;
            if (!add_frame(set, u, t, error))
                return false;
        }
    }
    return true;
}

static bool sum_over_ranks(sfe_partition *partition, const sfe_parallel_context *parallel,
                           sfe_error *error) {
    double labelled[] = {(double)partition->training.labelled,
                         (double)partition->held_out.labelled};
    sfe_all_reduce(parallel, labelled, SFE_COUNT(labelled));
    partition->training.labelled = (size_t)labelled[0];
    partition->held_out.labelled = (size_t)labelled[1];
    if (partition->training.frames == 0)
        return sfe_fail(error, SFE_E_DATA, "no recording is left to train on%s",
                        parallel->ranks > 1 ? " for one of the ranks" : "");
    return true;
}

bool sfe_partition_make(sfe_partition *partition, const sfe_frame_store *store,
                        const sfe_corpus *corpus, double period, bool holds_out,
                        const sfe_parallel_context *parallel, sfe_error *error) {
    sfe_arena scratch = {0};
    dividing job = {
        .partition = partition, .store = store, .corpus = corpus, .holds_out = holds_out};
    job.frames = sfe_arena_allocate(&scratch, corpus->speaker_count, sizeof *job.frames);
    job.is_held_out = sfe_arena_allocate(&scratch, corpus->speaker_count, sizeof(bool));
    bool ok = sfe_arena_check(&scratch, error);
    if (ok) {
        count_frames(&job);
        sfe_all_reduce(parallel, job.frames, corpus->speaker_count);
        partition->held_out_speakers = holds_out ? choose_speakers(&job, period) : 0;
        ok = divide(&job, error);
    }
    sfe_arena_free(&scratch);
    if (!ok || !sum_over_ranks(partition, parallel, error))
        return false;
    if (holds_out && partition->held_out.labelled == 0)
        return sfe_fail(error, SFE_E_DATA, "no labelled speech is left to hold out");
    return true;
}

void sfe_partition_free(sfe_partition *partition) {
    sfe_buffer_free(&partition->training.spans);
    sfe_buffer_free(&partition->held_out.spans);
}

size_t sfe_frame_set_frame(const sfe_frame_set *set, size_t place) {
    const sfe_frame_span *spans = sfe_frame_set_spans(set);
    size_t low = 0, high = sfe_frame_set_span_count(set);
    place %= set->frames;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (spans[middle].before <= place)
            low = middle;
        else
            high = middle;
    }
    return spans[low].first + place - spans[low].before;
}
