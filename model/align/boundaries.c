#include "model/align/boundaries.h"

#include "dsp/frontend.h"

#include <math.h>

/* Chosen on synthetic voices, whose phone times are known. The errors are flat around them. */
enum { MOST_FRAMES_MOVED = 3, FRAMES_AVERAGED = 4 };
static const double spread_frames = 2, loudness_power = 0.1;

/* A level is a log energy in steps of about 1 dB, from that of digital silence. */
enum { LEVELS = 256 };
static const float lowest_log_energy = -16, levels_per_log_unit = 5;

bool sfe_spectra_add(sfe_spectra *spectra, const float *log_energies, sfe_error *error) {
    uint8_t levels[SFE_MAX_BANDS];
    for (size_t b = 0; b < spectra->bands; b++) {
        const float level = (log_energies[b] - lowest_log_energy) * levels_per_log_unit + 0.5f;
        const float capped = level < LEVELS - 1 ? level : LEVELS - 1;
        levels[b] = capped > 0 ? (uint8_t)capped : 0;
    }
    return sfe_buffer_append(&spectra->levels, levels, spectra->bands, error);
}

typedef struct {
    const uint8_t *levels;
    size_t bands;
    double of_level[LEVELS];
} loudness;

static double loudness_at(const loudness *l, size_t frame, size_t band) {
    return l->of_level[l->levels[frame * l->bands + band]];
}

static double mean_loudness(const loudness *l, size_t first, size_t count, size_t band) {
    double sum = 0;
    for (size_t t = first; t < first + count; t++)
        sum += loudness_at(l, t, band);
    return sum / (double)count;
}

/* How far the step into a frame goes in a direction; 0 if it goes against it. */
static double progress_at(const loudness *l, size_t frame, const double *direction) {
    double sum = 0;
    for (size_t b = 0; b < l->bands; b++)
        sum += direction[b] * (loudness_at(l, frame, b) - loudness_at(l, frame - 1, b));
    return fmax(sum, 0);
}

/* A boundary takes less than half of a phone, so the two ends of the phone cannot meet. */
static size_t frames_to_spare(const sfe_span *phone) {
    return sfe_min((phone->stop - phone->first - 1) / 2, MOST_FRAMES_MOVED);
}

static double place_boundary(const loudness *l, const sfe_span *before, const sfe_span *after) {
    const size_t found = after->first;
    const size_t behind = sfe_min(found - before->first, FRAMES_AVERAGED);
    const size_t ahead = sfe_min(after->stop - found, FRAMES_AVERAGED);
    double direction[SFE_MAX_BANDS], total = 0, sum = 0;
    for (size_t b = 0; b < l->bands; b++)
        direction[b] =
            mean_loudness(l, found, ahead, b) - mean_loudness(l, found - behind, behind, b);
    for (size_t t = found - frames_to_spare(before); t <= found + frames_to_spare(after); t++) {
        const double shift = (double)t - (double)found, distance = shift / spread_frames;
        const double progress = progress_at(l, t, direction);
        const double weight = progress * sqrt(progress) * exp(-distance * distance / 2);
        total += weight;
        sum += weight * shift;
    }
    return (double)found + (total > 0 ? sum / total : 0);
}

static void copy_to_words(sfe_alignment *alignment) {
    const sfe_span *phone = alignment->phones;
    for (size_t w = 0; w < alignment->word_count; w++) {
        sfe_span *word = &alignment->words[w];
        while (phone->first < word->first)
            phone++;
        word->start = phone->start;
        while (phone->stop < word->stop)
            phone++;
        word->end = phone->end;
    }
}

void sfe_refine_boundaries(sfe_alignment *alignment, const sfe_spectra *spectra) {
    loudness l = {.levels = sfe_buffer_data(&spectra->levels), .bands = spectra->bands};
    for (size_t level = 0; level < LEVELS; level++)
        l.of_level[level] = exp(loudness_power * (double)level / levels_per_log_unit);
    sfe_span *phones = alignment->phones;
    for (size_t i = 1; i < alignment->phone_count; i++) {
        phones[i].start = place_boundary(&l, &phones[i - 1], &phones[i]);
        phones[i - 1].end = phones[i].start;
    }
    copy_to_words(alignment);
}
