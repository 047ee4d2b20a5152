#include "model/align/recording.h"

#include "dsp/simd.h"
#include "model/align/boundaries.h"

#include <math.h>

/* The errors are flat from 0 to 0.6. */
static const float prior_weight = 0.3f;

SFE_VECTORISED static void score(float *posteriors, const float *log_priors, size_t states) {
    sfe_map(sfe_log, posteriors, states);
    for (size_t s = 0; s < states; s++)
        posteriors[s] -= prior_weight * log_priors[s];
}

void sfe_score_posteriors(float *posteriors, const float *log_priors, size_t states) {
    score(posteriors, log_priors, states);
}

static size_t count_states(const sfe_model *model, sfe_form form SFE_UNUSED) {
    return SFE_PHONE_STATES * model->head.phones;
}

static void write_scores(const sfe_model *model, sfe_form form, const sfe_batch *batch) {
    const size_t states = count_states(model, form);
    for (size_t t = 0; t < batch->count; t++) {
        float *row = batch->out + t * batch->out_stride;
        memcpy(row, batch->in + t * batch->in_stride, states * sizeof *row);
        score(row, model->head.log_priors, states);
    }
}

sfe_options sfe_options_for_alignment(sfe_options options) {
    static const sfe_stage scores = {
        .input = SFE_FROM_HEAD, .width = count_states, .write = write_scores};
    options = sfe_options_for(options, &scores);
    options.stages[options.stage_count++] = &sfe_stage_fbank;
    return options;
}

bool sfe_graph_of_utterance(sfe_graph *graph, const sfe_lexicon *lexicon,
                            const sfe_utterance *utterance, sfe_error *error) {
    const char *name = sfe_utterance_name(utterance);
    if (!utterance->text)
        return sfe_fail(error, SFE_E_DATA, "%s: it has no transcript", name);
    return sfe_graph_make(graph, lexicon, utterance->text, error) || sfe_fail_at(error, "%s", name);
}

typedef struct {
    sfe_search *search;
    sfe_spectra spectra;
    size_t states;
} listener;

/* A row has the scores, and then the log mel energies. */
static bool take_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    listener *l = user;
    for (size_t t = 0; t < count; t++) {
        const float *row = rows + t * width;
        if (!sfe_search_push(l->search, row, 1, error))
            return false;
        if (!sfe_spectra_add(&l->spectra, row + l->states, error))
            return false;
    }
    return true;
}

bool sfe_align_recording(const sfe_extraction *extraction, const sfe_utterance *utterance,
                         const sfe_graph *graph, sfe_alignment *alignment, sfe_error *error) {
    listener l = {.search = sfe_search_open(graph, SFE_ALIGN_TOLERANT, error),
                  .spectra.bands = extraction->model->frontend.bands,
                  .states = SFE_PHONE_STATES * graph->lexicon->phones};
    if (!l.search)
        return false;
    const sfe_extract_sinks sinks = {.rows = {.take = take_rows, .user = &l}};
    bool ok = sfe_extraction_run(extraction, utterance, sinks, error);
    if (ok && !sfe_search_finish(l.search, alignment, error))
        ok = sfe_fail_at(error, "%s", sfe_utterance_name(utterance));
    if (ok)
        sfe_refine_boundaries(alignment, &l.spectra);
    sfe_buffer_free(&l.spectra.levels);
    sfe_search_close(l.search);
    return ok;
}

/* As for `phones`, a boundary lies half-way between the centres of two frames. At either end of the
 * audio, it is the edge of the frame. */
static double seconds_before(double frame, size_t frames, const sfe_frontend *frontend) {
    const double overlap = (double)(frontend->frame_length - frontend->frame_shift);
    const double samples =
        frame * (double)frontend->frame_shift + (frame == (double)frames ? overlap : overlap / 2);
    return frame == 0 ? 0 : round(samples) / (double)frontend->rate;
}

sfe_segment sfe_span_time(const sfe_span *span, const sfe_alignment *alignment,
                          const sfe_frontend *frontend) {
    return (sfe_segment){.start = seconds_before(span->start, alignment->frames, frontend),
                         .end = seconds_before(span->end, alignment->frames, frontend)};
}

const char *sfe_span_phone_name(const sfe_span *span, const sfe_graph *graph) {
    return span->phone == SFE_FILLER ? "spn" : graph->lexicon->names[span->phone];
}
