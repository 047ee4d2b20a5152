/* The first half of a feature stream: audio bytes in, and out the frames that its stages and its
 * encoder read, each with its context. One thread at a time. */
#pragma once

#include "dsp/audio/audio_stream.h"
#include "dsp/normaliser.h"
#include "model/stream/options.h"

typedef struct {
    sfe_audio_stream audio;
    /* Each is kept only if a stage reads it, and is all zero otherwise. */
    sfe_context_buffer energies, statics;
    sfe_normaliser normaliser;

    const sfe_model *model;
    uint64_t frames_made, max_held_frames;
    bool is_complete; /* no more frames will come */
} sfe_front;

/* Fills a zeroed front, which the caller frees whatever the outcome. */
bool sfe_front_open(sfe_front *front, const sfe_model *model, const sfe_options *options,
                    sfe_error *error);
void sfe_front_free(sfe_front *front);

/* Computes until `wanted` frames are ready or the audio runs out, and sets `count` to those that
 * are, up to `wanted`. */
bool sfe_front_fill(sfe_front *front, size_t wanted, size_t *count, sfe_error *error);

/* Moves past `count` ready frames. */
void sfe_front_drop(sfe_front *front, size_t count);
