#include "model/train/supervised/sampler.h"

#include "common/parallel.h"
#include "dsp/deltas.h"
#include "model/train/speech.h"

#include <stdlib.h>

/* A chunk is long enough for causal CMVN to settle. A round is 190 MB, since one of an eighth of
 * that mixes the speech too little, and costs a point of accuracy. */
enum { CHUNK_FRAMES = 768, MAX_CHUNKS = 1536 };

static size_t row_width(const sfe_sampler *sampler) {
    return 3 * sampler->frontend->cepstra;
}

static size_t chunk_rows(const sfe_sampler *sampler) {
    return CHUNK_FRAMES + 2 * sampler->frontend->context;
}

bool sfe_sampler_open(sfe_sampler *sampler, sfe_arena *arena, size_t min_chunks, sfe_error *error) {
    const size_t to_cover = sfe_divide_up(sampler->frames->count, CHUNK_FRAMES);
    sampler->chunks = sfe_min(sfe_max(to_cover, min_chunks), MAX_CHUNKS);
    const size_t rows = sampler->chunks * chunk_rows(sampler) + 1;
    sampler->rows = sfe_arena_allocate(arena, rows * row_width(sampler), sizeof *sampler->rows);
    sampler->states = sfe_arena_allocate(arena, rows, sizeof *sampler->states);
    sampler->order = sfe_arena_allocate(arena, rows, sizeof *sampler->order);
    return sfe_arena_check(arena, error);
}

size_t sfe_sampler_round_size(const sfe_sampler *sampler) {
    return sampler->chunks * CHUNK_FRAMES * sampler->frames->labelled / sampler->frames->count;
}

/* Steps of the golden ratio cover the frames evenly, however many are taken. */
static size_t chunk_start(const sfe_sampler *sampler, uint64_t number) {
    if (sampler->is_in_order)
        return number * sampler->frames->count / sampler->chunks;
    const uint64_t turn = (sampler->seed + number) * 0x9e3779b97f4a7c15;
    return (size_t)((double)(turn >> 11) * 0x1p-53 * (double)sampler->frames->count);
}

static size_t draw_pause(const sfe_sampler *sampler, sfe_random *random) {
    const double draw = sfe_random_uniform(random);
    if (sampler->silence_state == SFE_NO_STATE || draw > 0.12)
        return 0;
    return draw < 0.04 ? CHUNK_FRAMES : sfe_random_bits(random) % (CHUNK_FRAMES / 3);
}

/* `energies` is scratch for the chunk's rows of them. */
static void make_statics(const sfe_sampler *sampler, size_t chunk, float *energies,
                         float *statics) {
    const sfe_frames *frames = sampler->frames;
    const uint64_t number = sampler->round * sampler->chunks + chunk;
    const size_t start = chunk_start(sampler, number);
    uint16_t *states = sampler->states + chunk * chunk_rows(sampler);
    sfe_random random = sfe_random_for(sampler->seed, number);
    const bool is_perturbed = sampler->perturber && sfe_random_uniform(&random) < 0.5;
    const double tempo = is_perturbed ? sfe_random_between(&random, 0.88, 1.12) : 1;
    for (size_t t = 0; t < CHUNK_FRAMES; t++)
        states[t] = sfe_frames_get(frames, (start + (size_t)(tempo * (double)t)) % frames->count,
                                   energies + t * frames->width);
    if (is_perturbed) {
        const size_t pause = draw_pause(sampler, &random);
        for (size_t t = 0; t < pause; t++)
            states[t] = (uint16_t)sampler->silence_state;
        sfe_perturb(sampler->perturber, &random, energies, CHUNK_FRAMES, pause);
    } else {
        for (size_t i = 0; i < CHUNK_FRAMES * frames->width; i++)
            energies[i] = expf(energies[i]);
    }
    sfe_mfcc_cepstra(sampler->mfcc, energies, CHUNK_FRAMES, sampler->frontend->noise_floor,
                     statics);
}

/* Makes room for a chunk's energies, and after them its statics with context on each side. */
static float *allocate_scratch(const sfe_sampler *sampler, sfe_error *error) {
    const size_t rows = CHUNK_FRAMES + 2 * sfe_frontend_context_frames(sampler->frontend);
    const size_t count = CHUNK_FRAMES * sampler->frames->width + rows * sampler->frontend->cepstra;
    return sfe_allocated(malloc(count * sizeof(float)), error);
}

static bool make_chunk(void *user, size_t worker, size_t chunk, sfe_error *error) {
    (void)worker;
    const sfe_sampler *sampler = user;
    const sfe_frontend *frontend = sampler->frontend;
    const size_t cepstra = frontend->cepstra, rows = chunk_rows(sampler);
    float *energies = allocate_scratch(sampler, error);
    if (!energies)
        return false;
    float *padded = energies + CHUNK_FRAMES * sampler->frames->width;
    float *statics = padded + sfe_frontend_context_frames(frontend) * cepstra;
    make_statics(sampler, chunk, energies, statics);
    const sfe_normaliser normaliser = sfe_normaliser_make(frontend, sampler->scaling->prior, NULL);
    const bool ok = sfe_speech_normalise(normaliser, statics, CHUNK_FRAMES, error);
    for (size_t t = 0; ok && t < rows; t++)
        sfe_deltas(padded + (t + SFE_DELTA_CONTEXT) * cepstra, cepstra,
                   sampler->rows + (chunk * rows + t) * row_width(sampler));
    free(energies);
    return ok;
}

bool sfe_sampler_draw(sfe_sampler *sampler, uint64_t round, sfe_error *error) {
    sampler->round = round;
    if (!sfe_parallel(sampler->threads, sampler->chunks, make_chunk, NULL, sampler, error))
        return false;
    sfe_random random = sfe_random_for(~sampler->seed, round);
    sampler->count = 0;
    for (size_t row = 0; row < sampler->chunks * chunk_rows(sampler); row++) {
        if (row % chunk_rows(sampler) >= CHUNK_FRAMES || sampler->states[row] == SFE_NO_STATE)
            continue;
        const size_t place = sfe_random_bits(&random) % (sampler->count + 1);
        sampler->order[sampler->count] = (uint32_t)row;
        sampler->order[sampler->count++] = sampler->order[place];
        sampler->order[place] = (uint32_t)row;
    }
    return true;
}

SFE_VECTORISED static void scale_window(const sfe_input_scaling *scaling, const float *restrict in,
                                        size_t size, float *restrict out) {
    for (size_t i = 0; i < size; i++)
        out[i] = (in[i] - scaling->mean[i]) * scaling->gain[i];
}

uint16_t sfe_sampler_window(const sfe_sampler *sampler, size_t index, float *window) {
    const size_t row = sampler->order[index];
    scale_window(sampler->scaling, sampler->rows + row * row_width(sampler),
                 sfe_frontend_window(sampler->frontend), window);
    return sampler->states[row];
}

/* The prior is that of the speech as it was recorded, without perturbation. */
static bool fit_prior(const sfe_sampler *sampler, float *prior,
                      const sfe_parallel_context *parallel, sfe_error *error) {
    const sfe_frontend *frontend = sampler->frontend;
    float *energies = allocate_scratch(sampler, error);
    if (!energies)
        return false;
    float *statics = energies + CHUNK_FRAMES * sampler->frames->width;
    sfe_sampler plain = *sampler;
    plain.perturber = NULL;
    sfe_cmvn_stats speech = {0}, all = {0};
    for (size_t chunk = 0; chunk < sampler->chunks; chunk++) {
        make_statics(&plain, chunk, energies, statics);
        sfe_cmvn_count_speech(&speech, statics, CHUNK_FRAMES, frontend);
        sfe_cmvn_count(&all, statics, CHUNK_FRAMES, frontend->cepstra);
    }
    free(energies);
    return sfe_speech_prior(prior, speech, all, frontend->cepstra, parallel, error);
}

bool sfe_sampler_fit_scaling(sfe_sampler *sampler, sfe_arena *arena, sfe_input_scaling *scaling,
                             const sfe_parallel_context *parallel, sfe_error *error) {
    const sfe_frontend *frontend = sampler->frontend;
    const size_t size = sfe_frontend_window(frontend), width = row_width(sampler);
    scaling->mean = sfe_arena_allocate(arena, size, sizeof(float));
    scaling->gain = sfe_arena_allocate(arena, size, sizeof(float));
    if (!sfe_arena_check(arena, error))
        return false;
    if (!fit_prior(sampler, scaling->prior, parallel, error))
        return false;
    if (!sfe_sampler_draw(sampler, 0, error))
        return false;
    const size_t rows = sampler->chunks * chunk_rows(sampler);
    for (size_t k = 0; k < width; k++) {
        double moments[3] = {(double)rows};
        for (size_t t = 0; t < rows; t++) {
            const double value = sampler->rows[t * width + k];
            moments[1] += value;
            moments[2] += value * value;
        }
        sfe_all_reduce(parallel, moments, SFE_COUNT(moments));
        const double mean = moments[1] / moments[0];
        const double variance = fmax(moments[2] / moments[0] - mean * mean, 1e-4);
        for (size_t i = k; i < size; i += width) {
            scaling->mean[i] = (float)mean;
            scaling->gain[i] = (float)sqrt(sfe_taper(frontend, i) / variance);
        }
    }
    return true;
}
