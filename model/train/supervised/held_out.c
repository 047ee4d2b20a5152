#include "model/train/supervised/held_out.h"

#include "common/parallel.h"
#include "model/corpus/phone_match.h"
#include "model/phones/decoder.h"
#include "model/phones/edit_distance.h"
#include "model/train/sequence/listening.h"

#include <stdlib.h>

/* A span is scored in pieces. The model also hears the speech around each, as a stream would. */
enum { PIECE_FRAMES = SFE_MAX_TRUE_PHONES, FRAMES_BEFORE = 300, FRAMES_AFTER = 30 };
enum { DECODER_LAG = 19 }; /* that of a stream, by default */

typedef struct {
    const sfe_sequence_trainer *trainer;
    const sfe_phone_set *phones;
    const sfe_model *model;
    size_t heard_as[SFE_MAX_PHONES]; /* each of those phones, among the model's */
    sfe_held_out_score total, own[SFE_MAX_THREADS];
} scoring;

/* All zero is empty. */
typedef struct {
    const scoring *job;
    size_t first, count;     /* of the store's frames that are heard */
    size_t start, stop;      /* of those that are scored, from `first` */
    const uint16_t *targets; /* from `first` */
    sfe_held_out_score *score;
    sfe_phone_decoder *decoder;
    sfe_buffer decided;
} piece;

bool sfe_held_out_suits(const sfe_sequence_trainer *trainer, const sfe_model *model) {
    const sfe_frontend *own = &trainer->recipe->frontend, *other = &model->frontend;
    return model->head.phones > 0 && own->rate == other->rate && own->bands == other->bands &&
           own->frame_length == other->frame_length && own->frame_shift == other->frame_shift;
}

static bool is_scored(const piece *p, size_t frame) {
    return frame >= p->start && frame < p->stop && p->targets[frame] != SFE_NO_TARGET;
}

static void score_frame(const piece *p, size_t frame, const float *posteriors) {
    const size_t phones = p->job->model->head.phones;
    const size_t truth = p->job->heard_as[p->targets[frame] / SFE_PHONE_STATES];
    size_t best = 0;
    for (size_t phone = 1; phone < phones; phone++)
        if (sfe_phone_posterior(posteriors, phone) > sfe_phone_posterior(posteriors, best))
            best = phone;
    p->score->frames++;
    p->score->frames_right += best == truth;
    p->score->cross_entropy -=
        log(1e-6 + (truth < phones ? sfe_phone_posterior(posteriors, truth) : 0));
}

static bool take_frame(void *user, size_t frame, float *posteriors, sfe_error *error) {
    piece *p = user;
    if (is_scored(p, frame))
        score_frame(p, frame, posteriors);
    return sfe_phone_decoder_push(p->decoder, posteriors, &p->decided, error);
}

/* A phone belongs to the piece that holds its middle. */
static void score_phones(const piece *p) {
    const sfe_head *head = &p->job->model->head;
    const char *truths[PIECE_FRAMES], *heard[PIECE_FRAMES];
    size_t true_count = 0, heard_count = 0;
    for (size_t t = 0, end; t < p->count; t = end) {
        end = sfe_phone_end(p->targets, t, p->count);
        const size_t phone = p->targets[t] / SFE_PHONE_STATES;
        if (!is_scored(p, (t + end) / 2) || phone == p->job->phones->silence)
            continue;
        const size_t match = p->job->heard_as[phone];
        truths[true_count++] = match < head->phones ? head->names[match] : "";
    }
    const sfe_decoded_phone *decided = sfe_buffer_data(&p->decided);
    for (size_t i = 0; i < sfe_buffer_size(&p->decided) / sizeof *decided; i++)
        if (is_scored(p, (decided[i].first + decided[i].stop) / 2) &&
            decided[i].phone != head->silence)
            heard[heard_count++] = head->names[decided[i].phone];
    p->score->phones += (double)true_count;
    p->score->phone_errors += (double)sfe_edit_distance(truths, true_count, heard, heard_count);
}

static bool score_piece(piece *p, sfe_error *error) {
    const sfe_stretch heard = {&p->job->trainer->speech, p->first, p->count};
    p->decoder = sfe_phone_decoder_open(&p->job->model->head, DECODER_LAG, error);
    if (!p->decoder)
        return false;
    if (!sfe_listen(p->job->model, heard, take_frame, p, error))
        return false;
    if (!sfe_phone_decoder_finish(p->decoder, &p->decided, error))
        return false;
    score_phones(p);
    return true;
}

static bool score_span(void *user, size_t worker, size_t index, sfe_error *error) {
    scoring *job = user;
    const sfe_frame_store *store = &job->trainer->speech;
    const sfe_frame_span span = sfe_frame_set_spans(&job->trainer->partition.held_out)[index];
    const sfe_stored_utterance whole = sfe_frame_store_utterance(store, span.utterance);
    job->own[worker] = (sfe_held_out_score){0};
    bool ok = true;
    for (size_t start = span.first; ok && start < span.first + span.count; start += PIECE_FRAMES) {
        const size_t stop = sfe_min(start + PIECE_FRAMES, span.first + span.count);
        const size_t first = start - sfe_min(FRAMES_BEFORE, start - whole.first);
        piece p = {.job = job,
                   .first = first,
                   .count = sfe_min(stop + FRAMES_AFTER, whole.first + whole.count) - first,
                   .start = start - first,
                   .stop = stop - first,
                   .targets = sfe_frame_store_targets(store) + first,
                   .score = &job->own[worker]};
        ok = score_piece(&p, error);
        sfe_buffer_free(&p.decided);
        free(p.decoder);
    }
    return ok;
}

static bool add_span(void *user, size_t worker, size_t index SFE_UNUSED,
                     sfe_error *error SFE_UNUSED) {
    scoring *job = user;
    const sfe_held_out_score *own = &job->own[worker];
    job->total.frames += own->frames;
    job->total.frames_right += own->frames_right;
    job->total.cross_entropy += own->cross_entropy;
    job->total.phones += own->phones;
    job->total.phone_errors += own->phone_errors;
    return true;
}

bool sfe_held_out_run(const sfe_sequence_trainer *trainer, const sfe_phone_set *phones,
                      const sfe_model *model, sfe_held_out_score *score, sfe_error *error) {
    scoring job = {.trainer = trainer, .phones = phones, .model = model};
    sfe_match_phones(&model->head, phones->names, phones->count, job.heard_as);
    const size_t spans = sfe_frame_set_span_count(&trainer->partition.held_out);
    if (!sfe_parallel(trainer->parallel->threads, spans, score_span, add_span, &job, error))
        return false;
    *score = job.total;
    double *const sums[] = {&score->frames, &score->frames_right, &score->cross_entropy,
                            &score->phones, &score->phone_errors};
    for (size_t i = 0; i < SFE_COUNT(sums); i++)
        sfe_all_reduce(trainer->parallel, sums[i], 1);
    return true;
}
