/* Finds long pauses in a stream of statics: seconds in which the spectrum varies too little for
 * speech of that level. docs/how-it-works.md gives the rule. It owns no memory. One thread at a
 * time. */
#pragma once

#include "dsp/frontend.h"

enum {
    SFE_PAUSE_BLOCKS = 10, /* of 100 ms, in the window that is judged */
    SFE_PAUSE_WIDTH = 16,  /* floats in a row of statics, padded for SIMD */
};

typedef struct {
    bool in_pause;       /* whether the last SFE_PAUSE_BLOCKS blocks are a pause */
    uint64_t blocks;     /* the blocks completed so far */
    size_t block_frames; /* the frames in a block */
    size_t cepstra;      /* the statics that it reads of each frame */

    size_t stride; /* with short frame shifts, only some of a block's frames are read */
    float peak;    /* log energy of the loudest block of recent speech */
    size_t filled; /* frames of the current block */
    float frames[SFE_PAUSE_BLOCKS][SFE_PAUSE_WIDTH];
    float medians[SFE_PAUSE_BLOCKS][SFE_PAUSE_WIDTH]; /* of each block, as a ring */
} sfe_pause_detector;

sfe_pause_detector sfe_pause_detector_make(const sfe_frontend *frontend);

/* Returns whether the frame ends a block, which is when `in_pause` changes. */
bool sfe_pause_detector_push(sfe_pause_detector *detector, const float *statics);

/* The median statics of a completed block, `age` blocks before the last. Only the first `cepstra`
 * are there. */
static inline const float *sfe_pause_block(const sfe_pause_detector *detector, size_t age) {
    return detector->medians[(detector->blocks - 1 - age) % SFE_PAUSE_BLOCKS];
}

/* Whether the frame has clearly less energy than any 16-bit signal that is not constant. */
static inline bool sfe_is_digital_silence(const float *statics) {
    return statics[0] < -1;
}
