#include "dsp/audio/downmix.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

/* One sample in 13 measures the power well enough, and costs little. */
enum { MEASURED_EVERY = 13, FEWEST_MEASURED = 100, WINDOW_SECONDS = 5 };

static const float full_scale = 32768;
/* Hum in a quiet room, under -50 dBFS, says nothing about the speech that is still to come. */
static const double quietest_power = 1e-5;
/* Unrelated channels keep 1 / n of their power in the average. Spaced microphones keep at least a
 * quarter of that, although less of a single word. */
static const double least_kept_of_all = 0.25, least_kept_of_window = 0.05;

typedef struct {
    double count, squares, mixed_sum, mixed_squares;
    double *sums; /* of each channel, so that a DC offset counts for nothing */
} meter;

struct sfe_downmix {
    size_t channels;
    long channel;
    double window_count;
    size_t until_next; /* samples */
    meter all, window;
    double sums[];
};

sfe_downmix *sfe_downmix_open(size_t channels, long channel, int rate, sfe_error *error) {
    sfe_downmix *downmix = calloc(1, sizeof *downmix + 2 * channels * sizeof(double));
    if (!sfe_allocated(downmix, error))
        return NULL;
    downmix->channels = channels;
    downmix->channel = channels == 1 ? 0 : channel;
    downmix->window_count = (double)rate * WINDOW_SECONDS / MEASURED_EVERY;
    downmix->all.sums = downmix->sums;
    downmix->window.sums = downmix->sums + channels;
    return downmix;
}

SFE_VECTORISED static void mix(const float *restrict block, size_t count, size_t channels,
                               long channel, float *restrict samples) {
    if (channels == 1) {
        for (size_t i = 0; i < count; i++)
            samples[i] = block[i] * full_scale;
    } else if (channel != SFE_ALL_CHANNELS) {
        for (size_t i = 0; i < count; i++)
            samples[i] = block[i * channels + (size_t)channel] * full_scale;
    } else {
        for (size_t i = 0; i < count; i++) {
            float sum = 0;
            for (size_t c = 0; c < channels; c++)
                sum += block[i * channels + c];
            samples[i] = sum * full_scale / (float)channels;
        }
    }
}

static void measure(meter *m, const float *samples, size_t channels, double mixed) {
    for (size_t c = 0; c < channels; c++) {
        m->sums[c] += samples[c];
        m->squares += (double)samples[c] * samples[c];
    }
    m->mixed_sum += mixed;
    m->mixed_squares += mixed * mixed;
    m->count++;
}

/* Sound whose power is under `least_power` does not count. */
static bool cancels(const meter *m, size_t channels, double least_kept, double least_power) {
    if (m->count < FEWEST_MEASURED)
        return false;
    double power = m->squares / m->count;
    for (size_t c = 0; c < channels; c++)
        power -= pow(m->sums[c] / m->count, 2);
    power /= (double)channels;
    const double mixed_power = m->mixed_squares / m->count - pow(m->mixed_sum / m->count, 2);
    return power > least_power && mixed_power < least_kept * power / (double)channels;
}

static bool check_is_kept(const sfe_downmix *downmix, double least_power, sfe_error *error) {
    if (cancels(&downmix->all, downmix->channels, least_kept_of_all, least_power) ||
        cancels(&downmix->window, downmix->channels, least_kept_of_window, quietest_power))
        return sfe_fail(error, SFE_E_AUDIO,
                        "the channels cancel when they are averaged; take one with --channel 0");
    return true;
}

bool sfe_downmix_run(sfe_downmix *downmix, const float *block, size_t count, float *samples,
                     sfe_error *error) {
    const size_t channels = downmix->channels;
    mix(block, count, channels, downmix->channel, samples);
    if (downmix->channel != SFE_ALL_CHANNELS)
        return true;
    size_t i = downmix->until_next;
    for (; i < count; i += MEASURED_EVERY) {
        measure(&downmix->all, block + i * channels, channels, samples[i] / full_scale);
        measure(&downmix->window, block + i * channels, channels, samples[i] / full_scale);
        if (downmix->window.count < downmix->window_count)
            continue;
        if (!check_is_kept(downmix, quietest_power, error))
            return false;
        downmix->window =
            (meter){.sums = memset(downmix->window.sums, 0, channels * sizeof(double))};
    }
    downmix->until_next = i - count;
    return true;
}

bool sfe_downmix_finish(const sfe_downmix *downmix, sfe_error *error) {
    const double one_step = 1 / (full_scale * full_scale);
    return check_is_kept(downmix, one_step, error);
}
