/* Changes the sample rate of mono audio with soxr. The output does not depend on the chunking. */
#pragma once

#include "common/buffer.h"

typedef enum { SFE_SOXR_LQ, SFE_SOXR_MQ, SFE_SOXR_HQ, SFE_SOXR_VHQ } sfe_soxr_recipe;
extern const char *const sfe_soxr_recipe_names[];

/* One thread at a time. */
typedef struct sfe_resampler sfe_resampler;

sfe_resampler *sfe_resampler_open(int from_hz, int to_hz, sfe_soxr_recipe recipe, sfe_error *error);
void sfe_resampler_close(sfe_resampler *resampler);

/* Appends to `output` the floats that are ready. NULL samples mark the end, and flush the rest. */
bool sfe_resampler_run(sfe_resampler *resampler, const float *samples, size_t count,
                       sfe_buffer *output, sfe_error *error);

/* A bound on the bytes that one holds, from measurement. */
size_t sfe_resampler_memory(int from_hz, int to_hz, sfe_soxr_recipe recipe);

/* Measures the most audio, in seconds, that such a resampler holds back. */
bool sfe_resampler_lag(int from_hz, int to_hz, sfe_soxr_recipe recipe, double *seconds,
                       sfe_error *error);
