#include "dsp/pause.h"

#include "dsp/simd.h"

#include <math.h>

enum {
    WIDTH = SFE_PAUSE_WIDTH,
    MAX_CEPSTRA = 13, /* No more are read, since the thresholds were set for this many. */
};

/* RMS distances between the cepstra of blocks. Steady noise gives 2.2, breaths up to 9, speech at
 * 5 dB SNR 6, and clean speech 13. So the limit rises from the first to the second as the level
 * falls from 15 to 32 dB under the peak. */
static const float min_limit = 3, max_limit = 9, depth_at_min = 3.5f, limit_per_depth = 1.5f;
/* Any spectrum is a pause if it is 20 dB under the peak, and mostly keeps within 3 dB. */
static const float quiet_depth = 4.6f, steady_range = 0.7f;
/* The peak starts as that of ordinary speech, -25 dBFS. It falls, by 5 dB a second, only during
 * what varies as speech does and is within 28 dB of it, which a breath is not. */
static const float first_peak_rms = 1800, peak_decay = 0.115f, breath_depth = 6.5f;

sfe_pause_detector sfe_pause_detector_make(const sfe_frontend *frontend) {
    const double frames_in_100_ms = 0.1 * (double)frontend->rate / (double)frontend->frame_shift;
    const size_t block_frames = (size_t)fmax(round(frames_in_100_ms), 1);
    return (sfe_pause_detector){
        .block_frames = block_frames,
        .cepstra = sfe_min(frontend->cepstra, MAX_CEPSTRA),
        .stride = sfe_divide_up(block_frames, SFE_PAUSE_BLOCKS),
        .peak = logf((float)frontend->frame_length * first_peak_rms * first_peak_rms),
    };
}

/* Sorts each column by odd-even transposition, which has no branches, and takes its median. */
SFE_VECTORISED static void sort_columns(float rows[][WIDTH], size_t count, float *restrict median) {
    for (size_t round = 0; round < count; round++) {
        for (size_t i = round % 2; i + 1 < count; i += 2) {
#pragma omp simd
            for (size_t k = 0; k < WIDTH; k++) {
                const float a = rows[i][k], b = rows[i + 1][k];
                rows[i][k] = a < b ? a : b;
                rows[i + 1][k] = b < a ? a : b;
            }
        }
    }
    for (size_t k = 0; k < WIDTH; k++)
        median[k] = (rows[(count - 1) / 2][k] + rows[count / 2][k]) / 2;
}

/* The shape of the spectrum does not follow the level, so this allows for any drift. A front end
 * with the energy alone has no shape, and there 2 dB count as a distance of 3. */
static float squared_distance(const float *block, const float *centre, size_t cepstra) {
    if (cepstra == 1)
        return 42 * (block[0] - centre[0]) * (block[0] - centre[0]);
    float squares = 0;
    for (size_t k = 1; k < cepstra; k++)
        squares += (block[k] - centre[k]) * (block[k] - centre[k]);
    return squares / (float)(cepstra - 1);
}

static size_t count_outliers(const sfe_pause_detector *detector, const float *centre, float limit) {
    size_t outliers = 0;
    for (size_t i = 0; i < SFE_PAUSE_BLOCKS; i++) {
        const float *block = detector->medians[i];
        if (!sfe_is_digital_silence(block))
            outliers += squared_distance(block, centre, detector->cepstra) >= limit * limit;
    }
    return outliers;
}

/* Returns whether the last blocks are a pause, and moves the peak if they are surely speech. */
static bool judge_window(sfe_pause_detector *detector) {
    float sorted[SFE_PAUSE_BLOCKS][WIDTH], centre[WIDTH];
    size_t count = 0;
    for (size_t i = 0; i < SFE_PAUSE_BLOCKS; i++)
        if (!sfe_is_digital_silence(detector->medians[i]))
            memcpy(sorted[count++], detector->medians[i], sizeof *sorted);
    if (count <= 2)
        return true;
    sort_columns(sorted, count, centre);
    const size_t allowed = count / 4; /* blocks that may hold a knock, or the edge of speech */
    const float level = sorted[count - 1 - allowed][0], depth = detector->peak - level;
    if (depth > quiet_depth && level - sorted[allowed][0] < steady_range)
        return true;
    if (count_outliers(detector, centre, max_limit) > allowed) {
        const float loudest = sorted[count - 1][0];
        if (loudest > detector->peak - breath_depth)
            detector->peak = fmaxf(detector->peak - peak_decay, loudest);
        return false;
    }
    const float limit = min_limit + limit_per_depth * fmaxf(depth - depth_at_min, 0);
    return count_outliers(detector, centre, limit) <= allowed;
}

bool sfe_pause_detector_push(sfe_pause_detector *detector, const float *statics) {
    const size_t row = detector->filled / detector->stride;
    if (detector->filled % detector->stride == 0)
        memcpy(detector->frames[row], statics, detector->cepstra * sizeof *statics);
    if (++detector->filled < detector->block_frames)
        return false;
    detector->filled = 0;
    /* A median ignores clicks, and steadies the energy of low rumble. */
    float *median = detector->medians[detector->blocks % SFE_PAUSE_BLOCKS];
    sort_columns(detector->frames, row + 1, median);
    detector->blocks++;
    detector->in_pause = detector->blocks >= SFE_PAUSE_BLOCKS && judge_window(detector);
    return true;
}
