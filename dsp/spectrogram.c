#include "dsp/spectrogram.h"

#include "common/lock.h"
#include "dsp/audio/resampler.h"

#include <fftw3.h>
#include <math.h>
#include <stdalign.h>

enum { FFT_SIZE = 2 * SFE_SPECTROGRAM_BINS, BLOCK = 4096 };

static bool read_samples(sfe_source *source, sfe_decoder *decoder, int rate, sfe_buffer *samples,
                         sfe_error *error) {
    sfe_resampler *resampler = NULL;
    float block[BLOCK];
    bool ok = true;
    for (size_t size = 1; ok && size > 0;) {
        ok = sfe_source_read(source, block, sizeof block, &size, error) &&
             sfe_decoder_push(decoder, block, size, error);
        if (ok && !resampler && sfe_decoder_rate(decoder))
            ok = (resampler = sfe_resampler_open(sfe_decoder_rate(decoder), rate, SFE_SOXR_HQ,
                                                 error)) != NULL;
        for (size_t count = 1; ok && resampler && count > 0;)
            ok = sfe_decoder_read(decoder, block, BLOCK, &count, error) &&
                 sfe_resampler_run(resampler, block, count, samples, error);
    }
    sfe_resampler_close(resampler);
    return ok;
}

static bool transform(sfe_spectrogram *picture, const float *samples, size_t count, int rate,
                      sfe_error *error) {
    /* 8 ms shows the formants rather than the harmonics. */
    const size_t length = (size_t)rate / 125, shift = (size_t)rate / 500;
    alignas(64) float frame[FFT_SIZE] = {0};
    alignas(64) fftwf_complex bins[SFE_SPECTROGRAM_BINS + 1];
    sfe_lock();
    fftwf_plan plan = fftwf_plan_dft_r2c_1d(FFT_SIZE, frame, bins, FFTW_ESTIMATE);
    sfe_unlock();
    bool ok = true;
    for (size_t at = 1; ok && at + length <= count; at += shift) {
        float row[SFE_SPECTROGRAM_BINS];
        for (size_t n = 0; n < length; n++)
            frame[n] = (samples[at + n] - 0.97f * samples[at + n - 1]) *
                       (float)pow(sin(M_PI * (double)n / (double)length), 2);
        fftwf_execute(plan);
        for (size_t k = 0; k < SFE_SPECTROGRAM_BINS; k++)
            row[k] = 10 * log10f(bins[k][0] * bins[k][0] + bins[k][1] * bins[k][1] + 1);
        ok = sfe_buffer_append(&picture->decibels, row, sizeof row, error);
    }
    sfe_lock();
    fftwf_destroy_plan(plan);
    sfe_unlock();
    picture->seconds = (double)count / rate;
    picture->top_hz = rate / 2.0;
    return ok;
}

bool sfe_spectrogram_make(sfe_spectrogram *picture, sfe_source *source, sfe_audio_options audio,
                          int rate, sfe_error *error) {
    const char *raw = sfe_source_raw_format(source);
    sfe_decoder *decoder =
        !raw || sfe_pcm_parse(raw, &audio.raw, error) ? sfe_decoder_open(&audio, error) : NULL;
    sfe_buffer samples = {0};
    const bool ok = decoder && read_samples(source, decoder, rate, &samples, error) &&
                    transform(picture, sfe_buffer_data(&samples),
                              sfe_buffer_size(&samples) / sizeof(float), rate, error);
    sfe_buffer_free(&samples);
    sfe_decoder_close(decoder);
    return ok;
}
