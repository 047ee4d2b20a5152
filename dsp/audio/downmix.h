/* Makes one channel of several, and finds out if they cancel when they are averaged. Nothing here
 * depends on how the audio is cut. One thread at a time. */
#pragma once

#include "common/error.h"

#include <stdint.h>

enum { SFE_ALL_CHANNELS = -1 };

typedef struct sfe_downmix sfe_downmix;

/* `channel` is from 0, or SFE_ALL_CHANNELS to average. `rate` is in Hz. Release it with free. */
sfe_downmix *sfe_downmix_open(size_t channels, long channel, int rate, sfe_error *error);

/* Turns `count` interleaved samples of every channel, whose full scale is 1, into samples at 16-bit
 * scale. Fails once several seconds of sound have cancelled. */
bool sfe_downmix_run(sfe_downmix *downmix, const float *block, size_t count, float *samples,
                     sfe_error *error);

/* At the end of the audio: fails if all of it, or its last seconds, cancelled. */
bool sfe_downmix_finish(const sfe_downmix *downmix, sfe_error *error);
