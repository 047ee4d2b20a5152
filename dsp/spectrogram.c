#include "dsp/spectrogram.h"

#include "common/lock.h"
#include "dsp/audio/audio_stream.h"

#include <fftw3.h>
#include <math.h>
#include <stdalign.h>

enum { FFT_SIZE = 2 * SFE_SPECTROGRAM_BINS, BLOCK = 4096 };

static bool read_samples(sfe_audio_stream *audio, sfe_source *source, sfe_audio_options options,
                         int rate, sfe_error *error) {
    sfe_source_raw_format(source, &options.raw);
    if (!sfe_audio_stream_open(audio, &options, rate, SFE_SOXR_HQ, error))
        return false;
    float block[BLOCK];
    for (size_t size; sfe_source_read(source, block, sizeof block, &size, error);) {
        if (size == 0)
            return sfe_audio_stream_fill(audio, SIZE_MAX, error);
        if (!sfe_audio_stream_push(audio, block, size, error))
            return false;
    }
    return false;
}

static bool transform(sfe_spectrogram *picture, const sfe_audio_stream *audio, sfe_error *error) {
    const float *samples = sfe_buffer_data(&audio->samples);
    const size_t count = sfe_audio_stream_held(audio);
    const int rate = audio->rate;
    /* 8 ms shows the formants rather than the harmonics. */
    const size_t length = (size_t)rate / 125, shift = (size_t)rate / 500;
    alignas(64) float frame[FFT_SIZE] = {0};
    alignas(64) fftwf_complex bins[SFE_SPECTROGRAM_BINS + 1];
    const size_t columns = count > length ? (count - length - 1) / shift + 1 : 0;
    const size_t size = columns * SFE_SPECTROGRAM_BINS * sizeof(float);
    float *row = sfe_buffer_room(&picture->decibels, size, error);
    if (!row)
        return false;
    sfe_buffer_keep(&picture->decibels, size);
    sfe_lock();
    fftwf_plan plan = fftwf_plan_dft_r2c_1d(FFT_SIZE, frame, bins, FFTW_ESTIMATE);
    sfe_unlock();
    for (size_t at = 1; at + length <= count; at += shift, row += SFE_SPECTROGRAM_BINS) {
        for (size_t n = 0; n < length; n++)
            frame[n] = (samples[at + n] - 0.97f * samples[at + n - 1]) *
                       (float)pow(sin(M_PI * (double)n / (double)length), 2);
        fftwf_execute(plan);
        for (size_t k = 0; k < SFE_SPECTROGRAM_BINS; k++)
            row[k] = 10 * log10f(bins[k][0] * bins[k][0] + bins[k][1] * bins[k][1] + 1);
    }
    sfe_lock();
    fftwf_destroy_plan(plan);
    sfe_unlock();
    picture->seconds = (double)count / rate;
    picture->top_hz = rate / 2.0;
    return true;
}

bool sfe_spectrogram_make(sfe_spectrogram *picture, sfe_source *source, sfe_audio_options audio,
                          int rate, sfe_error *error) {
    sfe_audio_stream stream = {0};
    const bool ok =
        read_samples(&stream, source, audio, rate, error) && transform(picture, &stream, error);
    sfe_audio_stream_free(&stream);
    return ok;
}
