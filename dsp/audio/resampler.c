#include "dsp/audio/resampler.h"

#include "common/lock.h"

#include <math.h>
#include <soxr.h>

const char *const sfe_soxr_recipe_names[] = {"soxr-lq", "soxr-mq", "soxr-hq", "soxr-vhq", NULL};

sfe_resampler *sfe_resampler_open(int from_hz, int to_hz, sfe_soxr_recipe recipe,
                                  sfe_error *error) {
    static const unsigned long qualities[] = {SOXR_LQ, SOXR_MQ, SOXR_HQ, SOXR_VHQ};
    const soxr_quality_spec_t quality = soxr_quality_spec(qualities[recipe], 0);
    const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
    soxr_error_t cause;
    sfe_lock();
    soxr_t soxr = soxr_create(from_hz, to_hz, 1, &cause, NULL, &quality, &one_thread);
    sfe_unlock();
    if (!soxr)
        sfe_error_set(error, SFE_E_AUDIO, "cannot resample %d Hz to %d Hz: %s", from_hz, to_hz,
                      cause);
    return (sfe_resampler *)soxr;
}

void sfe_resampler_close(sfe_resampler *resampler) {
    soxr_delete((soxr_t)resampler);
}

bool sfe_resampler_run(sfe_resampler *resampler, const float *samples, size_t count,
                       sfe_buffer *output, sfe_error *error) {
    enum { STEP = 1024 };
    for (size_t made = STEP; made == STEP; count = 0) {
        float *room = sfe_buffer_room(output, STEP * sizeof *room, error);
        if (!room)
            return false;
        soxr_error_t cause =
            soxr_process((soxr_t)resampler, samples, count, NULL, room, STEP, &made);
        if (cause)
            return sfe_fail(error, SFE_E_AUDIO, "cannot resample: %s", cause);
        sfe_buffer_keep(output, made * sizeof *room);
    }
    return true;
}

bool sfe_resampler_lag(int from_hz, int to_hz, sfe_soxr_recipe recipe, double *seconds,
                       sfe_error *error) {
    /* soxr works in blocks, so the lag is a sawtooth. Half a second spans several teeth. */
    enum { STEPS = 500, MAX_IN_A_STEP = 1024 };
    static const float silence[MAX_IN_A_STEP];
    const size_t step = (size_t)fmin(ceil(from_hz / 1000.0), MAX_IN_A_STEP);
    sfe_resampler *probe = sfe_resampler_open(from_hz, to_hz, recipe, error);
    if (!probe)
        return false;
    sfe_buffer output = {0};
    bool ok = true;
    *seconds = 0;
    for (size_t i = 1; ok && i <= STEPS; i++) {
        const double made = (double)sfe_buffer_size(&output) / sizeof(float);
        *seconds = fmax(*seconds, (double)(i * step) / from_hz - made / to_hz);
        ok = sfe_resampler_run(probe, silence, step, &output, error);
    }
    sfe_buffer_free(&output);
    sfe_resampler_close(probe);
    return ok;
}

/* A ratio that is not one of small numbers needs a table of many phases. */
size_t sfe_resampler_memory(int from_hz, int to_hz, sfe_soxr_recipe recipe) {
    const bool is_usual = to_hz % 1000 == 0 && (from_hz % 1000 == 0 || from_hz % 11025 == 0);
    const size_t bytes = is_usual ? 272 << 10 : 448 << 10;
    return recipe == SFE_SOXR_VHQ ? bytes * 8 / 5 : bytes;
}
