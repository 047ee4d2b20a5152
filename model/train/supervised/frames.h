/* Labelled speech in memory, as log mel energies, which can still be perturbed. The recordings lie
 * end to end. Once loaded, any number of threads may read them. */
#pragma once

#include "model/model.h"
#include "model/stream/options.h"
#include "model/train/parallel_context.h"
#include "model/train/supervised/targets.h"

/* All zero is empty. */
typedef struct {
    size_t count, labelled;
    size_t width;      /* each band, and then the whole frame */
    sfe_buffer logs;   /* in 16-bit fixed point */
    sfe_buffer states; /* a uint16_t for each frame */
} sfe_frames;

/* Writes a frame's log energies, and returns its state. */
uint16_t sfe_frames_get(const sfe_frames *frames, size_t index, float *logs);

/* All zero is empty. */
typedef struct {
    sfe_frames training, held_out;
    bool *is_held_out;                      /* of each speaker */
    size_t held_out_speakers;               /* If none can be spared, parts of all are held out. */
    char fingerprint[SFE_SHA256_TEXT_SIZE]; /* of the audio and its states, over all ranks */
} sfe_labelled_speech;

/* Fills empty speech with this rank's share; the caller frees it whatever the outcome. Of `model`,
 * only the front end is used. A recording that cannot be read, or does not fit its labels, is
 * skipped. */
bool sfe_labelled_speech_load(sfe_labelled_speech *speech, const sfe_targets *targets,
                              const sfe_model *model, const sfe_options *audio,
                              const sfe_parallel_context *parallel, sfe_error *error);
void sfe_labelled_speech_free(sfe_labelled_speech *speech);
