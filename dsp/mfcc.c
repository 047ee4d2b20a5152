#include "dsp/mfcc.h"

#include "common/lock.h"

#include <fftw3.h>
#include <math.h>
#include <stdalign.h>
#include <stdlib.h>

enum {
    MAX_FFT = SFE_MAX_FRAME_LENGTH,
    MAX_BINS = MAX_FFT / 2,
    TOGETHER = 4, /* frames in one DCT, since a lone frame waits on each of its sums */
    /* A bin lies under at most two filters, and each filter is padded to whole vectors. */
    MAX_WEIGHTS = 2 * MAX_BINS + 2 * SFE_MAX_BANDS * SFE_LANES,
};

static const float pre_emphasis = 0.97f;
static const double lifter = 22;

typedef struct {
    size_t first_bin, bins;
} filter;

struct sfe_mfcc {
    sfe_frontend frontend;
    size_t bins; /* half the FFT's size */
    fftwf_plan plan;
    filter filters[SFE_MAX_BANDS];
    alignas(64) float window[MAX_FFT];
    float cosine[MAX_BINS], sine[MAX_BINS];
    float weights[MAX_WEIGHTS]; /* of each filter in turn */
    float white_noise[SFE_MAX_BANDS + SFE_LANES];
    float dct[SFE_MAX_BANDS][SFE_MAX_CEPSTRA]; /* with the lifter multiplied in */
};

/* One frame on its way through. A filter's last vector may overhang the bins. */
typedef struct {
    alignas(64) float windowed[MAX_FFT];
    alignas(64) float spectrum[MAX_FFT];
    alignas(64) float real[MAX_BINS + 1], imaginary[MAX_BINS + 1];
    alignas(64) float power[MAX_BINS + SFE_LANES];
} workspace;

static double mel(double hz) {
    return 1127 * log(1 + hz / 700);
}

static double mel_spacing(const sfe_frontend *frontend) {
    return (mel(sfe_frontend_top_hz(frontend)) - mel(frontend->low_hz)) /
           (double)(frontend->bands + 1);
}

double sfe_mfcc_band_to_hz(const sfe_frontend *frontend, double band) {
    return 700 * expm1((mel(frontend->low_hz) + mel_spacing(frontend) * (band + 1)) / 1127);
}

double sfe_mfcc_hz_to_band(const sfe_frontend *frontend, double hz) {
    return (mel(hz) - mel(frontend->low_hz)) / mel_spacing(frontend) - 1;
}

static bool make_filters(sfe_mfcc *mfcc, sfe_error *error) {
    const sfe_frontend *frontend = &mfcc->frontend;
    const double nyquist = (double)frontend->rate / 2;
    const double spacing = mel_spacing(frontend);
    float *weights = mfcc->weights;
    size_t empty = 0;
    double mels[MAX_BINS];
    for (size_t bin = 0; bin < mfcc->bins; bin++)
        mels[bin] = mel(nyquist * (double)bin / (double)mfcc->bins);
    for (size_t band = 0; band < frontend->bands; band++) {
        const double centre = mel(frontend->low_hz) + spacing * (double)(band + 1);
        filter *f = &mfcc->filters[band];
        for (size_t bin = 0; bin < mfcc->bins; bin++) {
            const double weight = 1 - fabs(mels[bin] - centre) / spacing;
            if (weight <= 0)
                continue;
            if (f->bins == 0)
                f->first_bin = bin;
            weights[f->bins++] = (float)(weight / 4); /* The power spectrum is 4 times too big. */
        }
        empty += f->bins == 0;
        f->bins = sfe_round_up(f->bins, SFE_LANES);
        weights += f->bins;
    }
    /* Kaldi's usual 128 bands at 16 kHz have one that holds no bin, and stays at the floor. */
    if (empty > frontend->bands / 64)
        return sfe_fail(error, SFE_E_OPTION,
                        "%zu bands are too many for %g to %g Hz and frames of %zu samples",
                        frontend->bands, frontend->low_hz, sfe_frontend_top_hz(frontend),
                        frontend->frame_length);
    return true;
}

double sfe_mfcc_cosine(const sfe_frontend *frontend, size_t k, size_t band) {
    const double bands = (double)frontend->bands;
    const double gain =
        sqrt((k ? 2 : 1) / bands) * (1 + lifter / 2 * sin(M_PI * (double)k / lifter));
    return gain * cos(M_PI * (double)k * ((double)band + 0.5) / bands);
}

static void make_tables(sfe_mfcc *mfcc) {
    const sfe_frontend *frontend = &mfcc->frontend;
    const double last = (double)frontend->frame_length - 1;
    for (size_t n = 0; n < frontend->frame_length; n++)
        mfcc->window[n] = (float)pow(0.5 - 0.5 * cos(2 * M_PI * (double)n / last), 0.85);
    for (size_t k = 0; k < mfcc->bins; k++) {
        mfcc->cosine[k] = (float)cos(M_PI * (double)k / (double)mfcc->bins);
        mfcc->sine[k] = (float)sin(M_PI * (double)k / (double)mfcc->bins);
    }
    for (size_t band = 0; band < frontend->bands; band++)
        for (size_t k = 0; k < frontend->cepstra; k++)
            mfcc->dct[band][k] = (float)sfe_mfcc_cosine(frontend, k, band);
}

/* Pre-emphasis correlates each sample with the next alone, so a bin's mean power has two terms. */
static void measure_white_noise(sfe_mfcc *mfcc) {
    double alone = 0, with_next = 0;
    for (size_t n = 0; n + 1 < mfcc->frontend.frame_length; n++) {
        alone += (1 + pre_emphasis * pre_emphasis) * mfcc->window[n] * mfcc->window[n];
        with_next += 2 * pre_emphasis * mfcc->window[n] * mfcc->window[n + 1];
    }
    const float *weights = mfcc->weights;
    for (size_t band = 0; band < mfcc->frontend.bands; band++) {
        const filter f = mfcc->filters[band];
        double energy = 0;
        for (size_t i = 0; i < f.bins && f.first_bin + i < mfcc->bins; i++)
            energy += 4 * weights[i] * (alone - with_next * mfcc->cosine[f.first_bin + i]);
        mfcc->white_noise[band] = (float)energy;
        weights += f.bins;
    }
}

size_t sfe_mfcc_memory(void) {
    return sizeof(sfe_mfcc);
}

const float *sfe_mfcc_white_noise(const sfe_mfcc *mfcc) {
    return mfcc->white_noise;
}

static bool make_parts(sfe_mfcc *mfcc, sfe_error *error) {
    if (!sfe_frontend_check(&mfcc->frontend, error))
        return false;
    if (!make_filters(mfcc, error))
        return false;
    make_tables(mfcc);
    measure_white_noise(mfcc);
    workspace work;
    /* A measured plan would give other bits from run to run. */
    sfe_lock();
    mfcc->plan = fftwf_plan_dft_1d((int)mfcc->bins, (fftwf_complex *)work.windowed,
                                   (fftwf_complex *)work.spectrum, FFTW_FORWARD, FFTW_ESTIMATE);
    sfe_unlock();
    return sfe_allocated(mfcc->plan, error) != NULL;
}

sfe_mfcc *sfe_mfcc_open(const sfe_frontend *frontend, sfe_error *error) {
    sfe_mfcc *mfcc = sfe_allocated(aligned_alloc(alignof(sfe_mfcc), sizeof *mfcc), error);
    if (!mfcc)
        return NULL;
    memset(mfcc, 0, sizeof *mfcc);
    mfcc->frontend = *frontend;
    for (mfcc->bins = 1; 2 * mfcc->bins < frontend->frame_length;)
        mfcc->bins *= 2;
    if (make_parts(mfcc, error))
        return mfcc;
    free(mfcc);
    return NULL;
}

void sfe_mfcc_close(sfe_mfcc *mfcc) {
    if (!mfcc)
        return;
    sfe_lock();
    fftwf_destroy_plan(mfcc->plan);
    sfe_unlock();
    free(mfcc);
}

SFE_INLINE float mean_of(const float *samples, size_t count) {
    sfe_vec even = {0}, odd = {0};
    size_t n = 0;
    for (; n + 2 * SFE_LANES <= count; n += 2 * SFE_LANES) {
        even += sfe_load(samples + n);
        odd += sfe_load(samples + n + SFE_LANES);
    }
    float sum = sfe_sum(even + odd);
    for (; n < count; n++)
        sum += samples[n];
    return sum / (float)count;
}

/* Removes the mean, pre-emphasises and windows. Returns the energy after the first of these. */
SFE_INLINE float shape_frame(const sfe_mfcc *mfcc, const float *samples, float *windowed) {
    const size_t length = mfcc->frontend.frame_length;
    const float mean = mean_of(samples, length);
    sfe_vec now = sfe_load(samples) - mean, squares = now * now;
    sfe_vec before = __builtin_shufflevector(now, now, 0, 0, 1, 2, 3, 4, 5, 6);
    sfe_store(windowed, (now - pre_emphasis * before) * sfe_load(mfcc->window));
    size_t n = SFE_LANES;
    for (; n + SFE_LANES <= length; n += SFE_LANES) {
        now = sfe_load(samples + n) - mean;
        before = sfe_load(samples + n - 1) - mean;
        squares += now * now;
        sfe_store(windowed + n, (now - pre_emphasis * before) * sfe_load(mfcc->window + n));
    }
    float energy = sfe_sum(squares);
    for (; n < length; n++) {
        const float x = samples[n] - mean;
        energy += x * x;
        windowed[n] = (x - pre_emphasis * (samples[n - 1] - mean)) * mfcc->window[n];
    }
    return energy;
}

/* Four times the power in each bin. FFTW's complex transform of half the size, with even samples
 * as real parts and odd ones as imaginary, is faster than its real one; bins k and N - k of it
 * untangle into bin k of the real transform. */
SFE_INLINE void power_spectrum(const sfe_mfcc *mfcc, workspace *work) {
    const size_t bins = mfcc->bins;
    const float *z = work->spectrum;
    float *restrict re = work->real, *restrict im = work->imaginary, *restrict power = work->power;
    fftwf_execute_dft(mfcc->plan, (fftwf_complex *)work->windowed, (fftwf_complex *)work->spectrum);
    re[bins] = z[0];
    im[bins] = z[1];
#pragma omp simd
    for (size_t k = 0; k < bins; k++) {
        re[k] = z[2 * k];
        im[k] = z[2 * k + 1];
    }
#pragma omp simd
    for (size_t k = 0; k < bins; k++) {
        const float mirror_re = re[bins - k], mirror_im = im[bins - k];
        const float odd_re = im[k] + mirror_im, odd_im = mirror_re - re[k];
        const float cosine = mfcc->cosine[k], sine = mfcc->sine[k];
        const float x = re[k] + mirror_re + (cosine * odd_re + sine * odd_im);
        const float y = im[k] - mirror_im + (cosine * odd_im - sine * odd_re);
        power[k] = x * x + y * y;
    }
}

SFE_INLINE void apply_filters(const sfe_mfcc *mfcc, const workspace *work, float *energies) {
    const float *weights = mfcc->weights;
    for (size_t band = 0; band < mfcc->frontend.bands; band++) {
        const filter f = mfcc->filters[band];
        sfe_vec sum = {0};
        for (size_t i = 0; i < f.bins; i += SFE_LANES)
            sum += sfe_load(weights + i) * sfe_load(work->power + f.first_bin + i);
        energies[band] = sfe_sum(sum);
        weights += f.bins;
    }
}

SFE_VECTORISED static void measure_frames(const sfe_mfcc *mfcc, workspace *work,
                                          const float *samples, size_t frames, float *energies) {
    const sfe_frontend *frontend = &mfcc->frontend;
    for (size_t t = 0; t < frames; t++, energies += frontend->bands + 1) {
        energies[frontend->bands] =
            shape_frame(mfcc, samples + t * frontend->frame_shift, work->windowed);
        power_spectrum(mfcc, work);
        apply_filters(mfcc, work, energies);
    }
}

void sfe_mfcc_energies(const sfe_mfcc *mfcc, const float *samples, size_t frames, float *energies) {
    const size_t length = mfcc->frontend.frame_length;
    workspace work;
    memset(work.windowed + length, 0, (2 * mfcc->bins - length) * sizeof(float));
    sfe_store(work.power + mfcc->bins, (sfe_vec){0});
    measure_frames(mfcc, &work, samples, frames, energies);
}

/* `frames` is a constant at each call, so the sums stay in registers. */
SFE_INLINE void take_cepstra(const sfe_mfcc *mfcc, float logs[][SFE_MAX_BANDS + SFE_LANES],
                             size_t frames, float *statics) {
    const size_t bands = mfcc->frontend.bands, count = mfcc->frontend.cepstra;
    float cepstra[TOGETHER][SFE_MAX_CEPSTRA];
    for (size_t k = 0; k < count; k += 2 * SFE_LANES) {
        sfe_vec low[TOGETHER] = {0}, high[TOGETHER] = {0};
        for (size_t band = 0; band < bands; band++) {
            for (size_t t = 0; t < frames; t++) {
                low[t] += logs[t][band] * sfe_load(mfcc->dct[band] + k);
                high[t] += logs[t][band] * sfe_load(mfcc->dct[band] + k + SFE_LANES);
            }
        }
        for (size_t t = 0; t < frames; t++) {
            sfe_store(cepstra[t] + k, low[t]);
            sfe_store(cepstra[t] + k + SFE_LANES, high[t]);
        }
    }
    for (size_t t = 0; t < frames; t++, statics += count) {
        memcpy(statics, cepstra[t], count * sizeof *statics);
        if (!mfcc->frontend.has_c0)
            statics[0] = logs[t][bands];
    }
}

SFE_INLINE void transform_together(const sfe_mfcc *mfcc, const float *energies, size_t frames,
                                   float noise_power, float *statics) {
    const size_t width = mfcc->frontend.bands + 1;
    float logs[TOGETHER][SFE_MAX_BANDS + SFE_LANES];
    for (size_t t = 0; t < frames; t++) {
        sfe_store(logs[t] + width - width % SFE_LANES, (sfe_vec){0});
        memcpy(logs[t], energies + t * width, width * sizeof *energies);
    }
    for (size_t i = 0; i < width; i += SFE_LANES) {
        const sfe_vec noise = noise_power * sfe_load(mfcc->white_noise + i);
        for (size_t t = 0; t < frames; t++)
            sfe_store(logs[t] + i, sfe_log_energy(sfe_load(logs[t] + i) + noise));
    }
    take_cepstra(mfcc, logs, frames, statics);
}

SFE_VECTORISED static void transform_frames(const sfe_mfcc *mfcc, const float *energies,
                                            size_t frames, float noise_power, float *statics) {
    const size_t width = mfcc->frontend.bands + 1, cepstra = mfcc->frontend.cepstra;
    size_t t = 0;
    for (; t + TOGETHER <= frames; t += TOGETHER)
        transform_together(mfcc, energies + t * width, TOGETHER, noise_power,
                           statics + t * cepstra);
    for (; t < frames; t++)
        transform_together(mfcc, energies + t * width, 1, noise_power, statics + t * cepstra);
}

void sfe_mfcc_cepstra(const sfe_mfcc *mfcc, const float *energies, size_t frames,
                      size_t noise_floor, float *statics) {
    transform_frames(mfcc, energies, frames, (float)(noise_floor * noise_floor), statics);
}
