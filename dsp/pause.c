#include "dsp/pause.h"

#include "dsp/simd.h"

#include <math.h>

enum {
    WIDTH = SFE_PAUSE_WIDTH,
    MAX_CEPSTRA = 13,        /* that are read; the thresholds were set for so many */
    MAX_OUTLIERS = 2,        /* blocks that may hold a knock, or the edge of speech */
    LONG_STEADY_BLOCKS = 30, /* speech in loud noise seldom keeps its level for so long */
};

/* RMS over the cepstra. Steady noise gives 2.2, speech at 10 dB SNR 8, and clean speech 17. */
static const float max_shape_distance = 3;
/* Ranges of log energy: 2 dB and 10 dB. */
static const float narrow_range = 0.46f, wide_range = 2.3f;
/* 20 dB under the peak, which falls by 1 dB a second. Speech at 10 dB SNR never dips so far. */
static const float quiet_depth = 4.6f, peak_decay = 0.023f;

sfe_pause_detector sfe_pause_detector_make(const sfe_frontend *frontend) {
    const double frames_in_100_ms = 0.1 * (double)frontend->rate / (double)frontend->frame_shift;
    const size_t block_frames = (size_t)fmax(round(frames_in_100_ms), 1);
    return (sfe_pause_detector){
        .block_frames = block_frames,
        .cepstra = sfe_min(frontend->cepstra, MAX_CEPSTRA),
        .stride = (block_frames + SFE_PAUSE_BLOCKS - 1) / SFE_PAUSE_BLOCKS,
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

/* The shape of the spectrum does not follow the level, so this allows for any drift. */
static size_t count_shape_outliers(const sfe_pause_detector *detector, const float *centre) {
    const float limit = max_shape_distance * max_shape_distance * (float)(detector->cepstra - 1);
    size_t outliers = 0;
    for (size_t i = 0; i < SFE_PAUSE_BLOCKS; i++) {
        float squares = 0;
        for (size_t k = 1; k < detector->cepstra; k++) {
            const float difference = detector->medians[i][k] - centre[k];
            squares += difference * difference;
        }
        outliers += squares >= limit && !sfe_is_digital_silence(detector->medians[i]);
    }
    return outliers;
}

/* The narrowest range of log energy that holds all but the outliers. Digital silence fits any.
 * Unless that is 0, `centre` is given the median block. */
static float energy_range(const sfe_pause_detector *detector, float *centre) {
    float sorted[SFE_PAUSE_BLOCKS][WIDTH];
    size_t count = 0;
    for (size_t i = 0; i < SFE_PAUSE_BLOCKS; i++)
        if (!sfe_is_digital_silence(detector->medians[i]))
            memcpy(sorted[count++], detector->medians[i], sizeof *sorted);
    if (count <= MAX_OUTLIERS)
        return 0;
    sort_columns(sorted, count, centre);
    float range = INFINITY;
    for (size_t i = 0; i <= MAX_OUTLIERS; i++)
        range = fminf(range, sorted[count - 1 - MAX_OUTLIERS + i][0] - sorted[i][0]);
    return range;
}

static void judge_window(sfe_pause_detector *detector) {
    float centre[WIDTH] = {0};
    const float range = energy_range(detector, centre);
    const bool is_stationary =
        range < narrow_range || count_shape_outliers(detector, centre) <= MAX_OUTLIERS;
    if (!is_stationary && range >= wide_range) {
        detector->steady_blocks = 0;
        detector->in_pause = false;
        return;
    }
    detector->steady_blocks += detector->steady_blocks ? 1 : SFE_PAUSE_BLOCKS;
    const bool is_quiet = centre[0] < detector->peak - quiet_depth;
    detector->in_pause |=
        is_stationary || is_quiet || detector->steady_blocks >= LONG_STEADY_BLOCKS;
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
    detector->peak = fmaxf(detector->peak - peak_decay, median[0]);
    if (++detector->blocks >= SFE_PAUSE_BLOCKS)
        judge_window(detector);
    return true;
}
