#include "dsp/audio/downmix.h"

#include "dsp/simd.h"

#include <math.h>
#include <stdlib.h>

/* One sample in 13 measures the power well enough, and costs little. */
enum { MEASURED_EVERY = 13, FEWEST_MEASURED = 100, SECONDS_BEFORE_A_VERDICT = 5 };

static const float full_scale = 32768;
/* Hum in a quiet room, under -50 dBFS, says nothing about the speech that is still to come. */
static const double quietest_power = 1e-5;
/* Unrelated channels keep 1 / n of their power in the average, and spaced microphones keep at least
 * a quarter of that. */
static const double least_share_kept = 0.25;

struct sfe_downmix {
    size_t channels;
    long channel;
    uint64_t measured_a_second;
    size_t until_next; /* samples */
    uint64_t measured;
    double squares, mixed_sum, mixed_squares;
    double sums[]; /* of each channel, so that a DC offset counts for nothing */
};

sfe_downmix *sfe_downmix_open(size_t channels, long channel, int rate, sfe_error *error) {
    sfe_downmix *downmix = calloc(1, sizeof *downmix + channels * sizeof(double));
    if (!sfe_allocated(downmix, error))
        return NULL;
    downmix->channels = channels;
    downmix->channel = channels == 1 ? 0 : channel;
    downmix->measured_a_second = (uint64_t)rate / MEASURED_EVERY;
    return downmix;
}

void sfe_downmix_close(sfe_downmix *downmix) {
    free(downmix);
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

static void measure(sfe_downmix *downmix, const float *channels, double mixed) {
    for (size_t c = 0; c < downmix->channels; c++) {
        downmix->sums[c] += channels[c];
        downmix->squares += (double)channels[c] * channels[c];
    }
    downmix->mixed_sum += mixed;
    downmix->mixed_squares += mixed * mixed;
    downmix->measured++;
}

/* Sound whose power is under `least_power` passes. */
static bool check_is_kept(const sfe_downmix *downmix, double least_power, sfe_error *error) {
    const double count = (double)downmix->measured, channels = (double)downmix->channels;
    double power = downmix->squares / count / channels;
    for (size_t c = 0; c < downmix->channels; c++)
        power -= pow(downmix->sums[c] / count, 2) / channels;
    const double mixed_power = downmix->mixed_squares / count - pow(downmix->mixed_sum / count, 2);
    if (power > least_power && mixed_power < least_share_kept * power / channels)
        return sfe_fail(error, SFE_E_AUDIO,
                        "the channels cancel when they are averaged; take one with --channel 0");
    return true;
}

bool sfe_downmix_run(sfe_downmix *downmix, const float *block, size_t count, float *samples,
                     sfe_error *error) {
    mix(block, count, downmix->channels, downmix->channel, samples);
    if (downmix->channel != SFE_ALL_CHANNELS)
        return true;
    const uint64_t second = downmix->measured_a_second;
    size_t i = downmix->until_next;
    for (; i < count; i += MEASURED_EVERY) {
        measure(downmix, block + i * downmix->channels, samples[i] / full_scale);
        const bool is_due = downmix->measured % second == 0 &&
                            downmix->measured >= SECONDS_BEFORE_A_VERDICT * second;
        if (is_due && !check_is_kept(downmix, quietest_power, error))
            return false;
    }
    downmix->until_next = i - count;
    return true;
}

bool sfe_downmix_finish(const sfe_downmix *downmix, sfe_error *error) {
    const double one_step = 1 / (full_scale * full_scale);
    return downmix->measured < FEWEST_MEASURED || check_is_kept(downmix, one_step, error);
}
