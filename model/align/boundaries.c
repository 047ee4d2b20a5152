#include "model/align/boundaries.h"

#include "dsp/simd.h"

#include <math.h>

/* Chosen on synthetic voices, whose phone times are known. The errors are flat around them. */
enum { MOST_FRAMES_MOVED = 2 };
static const double spread_frames = 1.2;
static const float loudness_power = 0.12f;

/* No log energy is higher. It keeps the argument of sfe_exp below 0. */
static const float highest_log_energy = 90;

SFE_VECTORISED static float take_frame(float *before, const float *log_energies, size_t bands) {
    float now[SFE_MAX_BANDS + SFE_LANES] = {0};
    for (size_t b = 0; b < bands; b++)
        now[b] = loudness_power * (log_energies[b] - highest_log_energy);
    sfe_map(sfe_exp, now, sfe_round_up(bands, SFE_LANES));
    for (size_t b = 0; b < bands; b++)
        before[b] -= now[b];
    const float change = sfe_dot_floats(before, before, bands);
    memcpy(before, now, bands * sizeof *now);
    return change;
}

bool sfe_spectral_changes_add(sfe_spectral_changes *changes, const float *log_energies,
                              size_t bands, sfe_error *error) {
    const float change = take_frame(changes->loudness, log_energies, bands);
    return sfe_buffer_append(&changes->changes, &change, sizeof change, error);
}

void sfe_spectral_changes_free(sfe_spectral_changes *changes) {
    sfe_buffer_free(&changes->changes);
}

/* A boundary takes less than half of a phone, so the two ends of the phone cannot meet. */
static size_t frames_to_spare(const sfe_span *phone) {
    return sfe_min((phone->stop - phone->first - 1) / 2, MOST_FRAMES_MOVED);
}

static double place_boundary(const sfe_span *before, const sfe_span *after, const float *changes) {
    const size_t found = after->first;
    double total = 0, sum = 0;
    for (size_t t = found - frames_to_spare(before); t <= found + frames_to_spare(after); t++) {
        const double shift = (double)t - (double)found, distance = shift / spread_frames;
        const double weight = changes[t] * exp(-distance * distance / 2);
        total += weight;
        sum += weight * shift;
    }
    return (double)found + (total > 0 ? sum / total : 0);
}

void sfe_refine_boundaries(sfe_alignment *alignment, const sfe_spectral_changes *changes) {
    sfe_span *phones = alignment->phones;
    for (size_t i = 1; i < alignment->phone_count; i++) {
        phones[i].start =
            place_boundary(&phones[i - 1], &phones[i], sfe_buffer_data(&changes->changes));
        phones[i - 1].end = phones[i].start;
    }
    for (size_t w = 0, i = 0; w < alignment->word_count; w++) {
        sfe_span *word = &alignment->words[w];
        while (phones[i].first < word->first)
            i++;
        word->start = phones[i].start;
        while (phones[i].stop < word->stop)
            i++;
        word->end = phones[i].end;
    }
}
