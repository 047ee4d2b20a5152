#include "model/stream/front.h"

#include <inttypes.h>

enum { FRAMES_AT_ONCE = 16 };

static bool open_normaliser(sfe_front *front, const sfe_options *options, sfe_error *error) {
    const sfe_frontend *frontend = &front->model->frontend;
    const sfe_cmvn_stats *stats = options->speaker.frames > 0 ? &options->speaker : NULL;
    if (stats && frontend->cmvn != SFE_CMVN_SPEAKER && frontend->cmvn != SFE_CMVN_UTTERANCE)
        return sfe_fail(error, SFE_E_OPTION,
                        "cmvn-stats are only for a model with speaker or utterance CMVN");
    if (stats && options->speaker_cepstra != frontend->cepstra)
        return sfe_fail(error, SFE_E_OPTION, "cmvn-stats are of %zu cepstra; the model has %zu",
                        options->speaker_cepstra, frontend->cepstra);
    if (!stats && frontend->cmvn == SFE_CMVN_SPEAKER)
        return sfe_fail(error, SFE_E_OPTION,
                        "the model uses speaker CMVN, which cannot stream without the speaker's "
                        "statistics; give them as cmvn-stats");
    front->normaliser = sfe_normaliser_make(frontend, front->model->cmvn_prior, stats);
    return true;
}

bool sfe_front_open(sfe_front *front, const sfe_model *model, const sfe_options *options,
                    sfe_error *error) {
    const sfe_frontend *frontend = &model->frontend;
    front->model = model;
    front->max_held_frames = options->max_held_frames;
    if (sfe_options_need(options, SFE_FROM_ENERGIES))
        front->energies.width = frontend->bands + 1;
    if (sfe_options_need(options, SFE_FROM_STATICS))
        front->statics.width = frontend->cepstra;
    for (size_t i = 0; i < options->stage_count; i++)
        front->statics.context = sfe_max(front->statics.context, options->stages[i]->context);
    if (sfe_options_need(options, SFE_FROM_ENCODER) && !open_normaliser(front, options, error))
        return false;
    return sfe_audio_stream_open(&front->audio, &options->audio, (int)frontend->rate,
                                 (sfe_soxr_recipe)frontend->resampler, error);
}

void sfe_front_free(sfe_front *front) {
    sfe_audio_stream_free(&front->audio);
    sfe_buffer_free(&front->energies.frames);
    sfe_buffer_free(&front->statics.frames);
    sfe_buffer_free(&front->normaliser.output.frames);
}

static size_t frames_ready(const sfe_front *front) {
    size_t ready = front->normaliser.waits_for_end ? 0 : SIZE_MAX;
    if (front->energies.width)
        ready = sfe_min(ready, sfe_context_ready(&front->energies));
    if (front->statics.width)
        ready = sfe_min(ready, sfe_context_ready(&front->statics));
    if (front->normaliser.output.width)
        ready = sfe_min(ready, sfe_context_ready(&front->normaliser.output));
    return ready;
}

static bool push_statics(sfe_front *front, const float *energies, size_t count, sfe_error *error) {
    const sfe_model *model = front->model;
    float statics[FRAMES_AT_ONCE * SFE_MAX_CEPSTRA];
    if (front->statics.width) {
        sfe_mfcc_cepstra(model->mfcc, energies, count, 0, statics);
        if (!sfe_context_push(&front->statics, statics, count, error))
            return false;
    }
    if (!front->normaliser.output.width)
        return true;
    sfe_mfcc_cepstra(model->mfcc, energies, count, model->frontend.noise_floor, statics);
    return sfe_normaliser_push(&front->normaliser, statics, count, error);
}

static bool make_frames(sfe_front *front, size_t count, sfe_error *error) {
    const sfe_frontend *frontend = &front->model->frontend;
    front->frames_made += count;
    if (front->normaliser.waits_for_end && front->frames_made > front->max_held_frames)
        return sfe_fail(error, SFE_E_LIMIT,
                        "the model uses utterance CMVN, which holds the whole recording, and "
                        "this one is over the utterance length limit of %" PRIu64 " s",
                        front->max_held_frames * frontend->frame_shift / frontend->rate);
    float energies[FRAMES_AT_ONCE * (SFE_MAX_BANDS + 1)];
    sfe_mfcc_energies(front->model->mfcc, sfe_buffer_data(&front->audio.samples), count, energies);
    sfe_buffer_drop(&front->audio.samples, count * frontend->frame_shift * sizeof(float));
    if (front->energies.width && !sfe_context_push(&front->energies, energies, count, error))
        return false;
    return push_statics(front, energies, count, error);
}

static bool complete(sfe_front *front, sfe_error *error) {
    front->is_complete = true;
    if (!sfe_context_finish(&front->statics, error))
        return false;
    return sfe_normaliser_finish(&front->normaliser, error);
}

bool sfe_front_fill(sfe_front *front, size_t wanted, size_t *count, sfe_error *error) {
    const sfe_frontend *frontend = &front->model->frontend;
    while (!front->is_complete && frames_ready(front) < wanted) {
        if (!sfe_audio_stream_fill(&front->audio, frontend->frame_length, error))
            return false;
        const size_t held = sfe_audio_stream_held(&front->audio);
        if (held >= frontend->frame_length) {
            const size_t frames = (held - frontend->frame_length) / frontend->frame_shift + 1;
            if (!make_frames(front, sfe_min(frames, FRAMES_AT_ONCE), error))
                return false;
        } else if (!front->audio.is_complete) {
            sfe_buffer_trim(&front->audio.samples);
            break;
        } else if (!complete(front, error)) {
            return false;
        }
    }
    *count = sfe_min(frames_ready(front), wanted);
    return true;
}

void sfe_front_drop(sfe_front *front, size_t count) {
    sfe_context_drop(&front->energies, count);
    sfe_context_drop(&front->statics, count);
    sfe_context_drop(&front->normaliser.output, count);
}
