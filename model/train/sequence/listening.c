#include "model/train/sequence/listening.h"

#include "model/train/speech.h"

float *sfe_stretch_statics(sfe_stretch stretch, const sfe_mfcc *mfcc, const sfe_frontend *frontend,
                           const float *prior, sfe_arena *arena, sfe_error *error) {
    const size_t count = stretch.count;
    const size_t margin = sfe_frontend_context_frames(frontend) * frontend->cepstra;
    float *energies = sfe_arena_allocate(arena, count * stretch.store->width, sizeof(float));
    float *padded =
        sfe_arena_allocate(arena, count * frontend->cepstra + 2 * margin, sizeof(float));
    if (!sfe_arena_check(arena, error))
        return NULL;
    sfe_frame_store_energies(stretch.store, stretch.first, count, energies);
    sfe_mfcc_cepstra(mfcc, energies, count, frontend->noise_floor, padded + margin);
    const sfe_normaliser normaliser = sfe_normaliser_make(frontend, prior, NULL);
    return sfe_speech_normalise(normaliser, padded + margin, count, error) ? padded : NULL;
}

static bool listen(const sfe_model *model, sfe_stretch stretch, sfe_posterior_sink *take,
                   void *user, sfe_arena *arena, sfe_error *error) {
    const size_t width = sfe_encoder_width(model, SFE_FORM_SIGNED), step = model->frontend.cepstra;
    const size_t stride = width + SFE_PHONE_STATES * model->head.phones;
    float *rows = sfe_arena_allocate(arena, SFE_ENCODER_ROWS * stride, sizeof(float));
    void *scratch = sfe_arena_allocate(arena, sfe_model_scratch(model, stretch.count), 1);
    char *histories[SFE_ENCODER_ROWS] = {sfe_arena_allocate(arena, model->history_size, 1)};
    const float *input = sfe_stretch_statics(stretch, model->mfcc, &model->frontend,
                                             model->cmvn_prior, arena, error);
    if (!input)
        return false;
    for (size_t i = 1; i < SFE_ENCODER_ROWS; i++)
        histories[i] = histories[0];
    for (size_t t = 0; t < stretch.count; t += SFE_ENCODER_ROWS) {
        const size_t count = sfe_min(SFE_ENCODER_ROWS, stretch.count - t);
        const sfe_batch windows = {count, input + t * step, step, rows, stride, histories, scratch};
        const sfe_batch features = {count, rows, stride, rows + width, stride, NULL, scratch};
        if (!sfe_encode(model->layers, model->layer_count, SFE_FORM_SIGNED, &windows, error))
            return false;
        sfe_head_run(&model->head, &features);
        for (size_t i = 0; i < count; i++)
            if (!take(user, t + i, features.out + i * stride, error))
                return false;
    }
    return true;
}

bool sfe_listen(const sfe_model *model, sfe_stretch stretch, sfe_posterior_sink *take, void *user,
                sfe_error *error) {
    sfe_arena arena = {0};
    const bool ok = listen(model, stretch, take, user, &arena, error);
    sfe_arena_free(&arena);
    return ok;
}
