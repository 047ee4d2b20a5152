#include "model/align/search.h"

#include "dsp/simd.h"
#include "model/align/fillers.h"

#include <math.h>
#include <stdlib.h>

enum { STATES = SFE_PHONE_STATES };

/* When the open frames take too much memory, all but the last quarter of them are settled. That is
 * usually every quarter of an hour. It is put off for longer while the best path is in doubt. */
enum { USUAL_OPEN_BYTES = 64 << 20, MOST_OPEN_BYTES = 320 << 20, LEAST_OPEN_FRAMES = 100 };

/* No score lies further below its frame's best, so that some path is always possible. */
static const float lowest_score = -1e4f;

struct sfe_search {
    const sfe_graph *graph;
    sfe_trellis *trellis;
    size_t width;      /* scores in a frame */
    sfe_buffer scores; /* of the frames that are still open, less each frame's best */
    sfe_buffer path;   /* a step for each frame that is settled */
};

sfe_search *sfe_search_open(const sfe_graph *graph, sfe_align_mode mode, sfe_error *error) {
    sfe_search *search = sfe_allocated(calloc(1, sizeof *search), error);
    if (!search)
        return NULL;
    search->graph = graph;
    search->width = STATES * graph->lexicon->phones;
    search->trellis = sfe_trellis_open(graph, mode, error);
    if (search->trellis)
        return search;
    free(search);
    return NULL;
}

void sfe_search_close(sfe_search *search) {
    if (!search)
        return;
    sfe_trellis_close(search->trellis);
    sfe_buffer_free(&search->scores);
    sfe_buffer_free(&search->path);
    free(search);
}

static size_t open_frames(const sfe_search *search) {
    return sfe_buffer_size(&search->scores) / sizeof(float) / search->width;
}

static size_t settled_frames(const sfe_search *search) {
    return sfe_buffer_size(&search->path) / sizeof(sfe_step_on_path);
}

static const float *scores_of(const sfe_search *search, size_t open_frame) {
    return (const float *)sfe_buffer_data(&search->scores) + open_frame * search->width;
}

static size_t phone_at(const sfe_search *search, sfe_place place) {
    return place.state == SFE_STRAY ? SFE_FILLER : search->graph->nodes[place.node].phone;
}

static sfe_step_on_path describe(const sfe_search *search, const sfe_place *places, size_t t) {
    const float *scores = scores_of(search, t);
    const float *silence = scores + STATES * search->graph->lexicon->silence;
    const size_t phone = phone_at(search, places[t]);
    sfe_step_on_path step = {
        .place = places[t], .sounds_silent = silence[0] == 0 || silence[1] == 0 || silence[2] == 0};
    if (phone == SFE_FILLER)
        return step;
    float posteriors[STATES * SFE_MAX_PHONES];
    memcpy(posteriors, scores, search->width * sizeof *scores);
    sfe_softmax(posteriors, search->width);
    step.posterior = sfe_phone_posterior(posteriors, phone);
    step.loss = -scores[STATES * phone + places[t].state];
    return step;
}

/* Moves the first `count` open frames to the path. */
static bool settle(sfe_search *search, sfe_place *places, size_t count, sfe_error *error) {
    sfe_fillers_share_frames(search->graph, places, count);
    sfe_step_on_path *steps = sfe_buffer_room(&search->path, count * sizeof *steps, error);
    if (!steps)
        return false;
    for (size_t t = 0; t < count; t++)
        steps[t] = describe(search, places, t);
    sfe_buffer_keep(&search->path, count * sizeof *steps);
    sfe_buffer_drop(&search->scores, count * search->width * sizeof(float));
    return true;
}

/* The frames that stay open are searched again, so that every path goes on from the settled one. */
static bool settle_oldest(sfe_search *search, sfe_error *error) {
    const size_t frames = open_frames(search), count = frames - frames / 4;
    sfe_place *places = sfe_allocated(calloc(frames, sizeof *places), error);
    if (!places)
        return false;
    sfe_trellis_trace_best(search->trellis, places);
    sfe_trellis_restart(search->trellis, count - 1, places[count - 1]);
    bool ok = settle(search, places, count, error);
    free(places);
    for (size_t t = 0; ok && t < frames - count; t++)
        ok = sfe_trellis_advance(search->trellis, scores_of(search, t), error);
    return ok;
}

SFE_VECTORISED static void subtract_best(const float *scores, size_t count, float *restrict to) {
    float best = -INFINITY;
#pragma omp simd reduction(max : best)
    for (size_t s = 0; s < count; s++)
        best = scores[s] > best ? scores[s] : best;
    for (size_t s = 0; s < count; s++)
        to[s] = scores[s] - best > lowest_score ? scores[s] - best : lowest_score;
}

static bool is_full(const sfe_search *search) {
    const size_t bytes = sfe_buffer_size(&search->scores) + sfe_trellis_memory(search->trellis);
    const size_t most =
        sfe_trellis_is_in_doubt(search->trellis) ? MOST_OPEN_BYTES : USUAL_OPEN_BYTES;
    return bytes > most && open_frames(search) >= LEAST_OPEN_FRAMES;
}

bool sfe_search_push(sfe_search *search, const float *scores, size_t frames, sfe_error *error) {
    const size_t size = search->width * sizeof *scores;
    for (size_t t = 0; t < frames; t++) {
        float *held = sfe_buffer_room(&search->scores, size, error);
        if (!held)
            return false;
        subtract_best(scores + t * search->width, search->width, held);
        sfe_buffer_keep(&search->scores, size);
        if (!sfe_trellis_advance(search->trellis, held, error))
            return false;
        if (is_full(search) && !settle_oldest(search, error))
            return false;
    }
    return true;
}

static bool settle_rest(sfe_search *search, sfe_error *error) {
    sfe_place *places = sfe_allocated(calloc(open_frames(search) + 1, sizeof *places), error);
    bool ok = false;
    if (places && sfe_trellis_trace_end(search->trellis, places, error))
        ok = settle(search, places, open_frames(search), error);
    free(places);
    return ok;
}

bool sfe_search_finish(sfe_search *search, sfe_alignment *alignment, sfe_error *error) {
    const sfe_graph *graph = search->graph;
    const size_t frames = settled_frames(search) + open_frames(search);
    if (frames < graph->least_frames)
        return sfe_fail(error, SFE_E_DATA,
                        "the transcript is too long for the audio: its %zu words need %zu frames, "
                        "and there are %zu",
                        graph->sentence.word_count, graph->least_frames, frames);
    if (!settle_rest(search, error))
        return false;
    return sfe_alignment_make(alignment, graph, sfe_buffer_data(&search->path), frames, error);
}
