/* sparsefeat's features in your own process, with no daemon. The numbers are the daemon's.
 *
 *     engine = sfe_engine_open(NULL, error, sizeof error);
 *     extractor = sfe_extractor_open(engine, options, error, sizeof error);
 *     for each piece of audio:
 *         sfe_extractor_push(extractor, piece, size);
 *         sfe_extractor_pull(extractor, frames, room, &count), until count < room;
 *     sfe_extractor_end(extractor), and pull again in the same way.
 *
 * Any number of threads may share an engine. One thread at a time may use an extractor. Nothing
 * here prints or exits. The library links FFTW, so a program that links it falls under the GPL. */
#ifndef SPARSEFEAT_H
#define SPARSEFEAT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A loaded model. */
typedef struct sfe_engine sfe_engine;

/* `model` is a file, a bundled model's name, or NULL for the default. On failure, returns NULL and
 * puts a message, cut to `error_size` bytes, in `error`; that may be NULL if the size is 0. */
sfe_engine *sfe_engine_open(const char *model, char *error, size_t error_size);

/* Close its extractors first. NULL is allowed. */
void sfe_engine_close(sfe_engine *engine);

/* 64 hexadecimal digits, which the engine owns. */
const char *sfe_engine_model_id(const sfe_engine *engine);

/* The model's sample rate in Hz, and its framing in samples at that rate. */
uint32_t sfe_engine_rate(const sfe_engine *engine);
uint32_t sfe_engine_frame_length(const sfe_engine *engine);
uint32_t sfe_engine_frame_shift(const sfe_engine *engine);

/* The UTF-8 name of a phone, which the engine owns; or NULL past the last. They are in the order of
 * the posteriors. A model with no phone head has none. */
const char *sfe_engine_phone_name(const sfe_engine *engine, size_t index);

/* The state of one recording or live stream. */
typedef struct sfe_extractor sfe_extractor;

/* `options` is NULL, or NULL-terminated "name=value" strings as in the protocol: all but model and
 * model-id. Fails as sfe_engine_open does. */
sfe_extractor *sfe_extractor_open(const sfe_engine *engine, const char *const *options, char *error,
                                  size_t error_size);

/* The same for a file in any format that the sparsefeat command reads. Pulling reads it, so it
 * needs no push and no end. */
sfe_extractor *sfe_extractor_open_file(const sfe_engine *engine, const char *path,
                                       const char *const *options, char *error, size_t error_size);

/* NULL is allowed. */
void sfe_extractor_close(sfe_extractor *extractor);

/* Floats in a frame. With only phones or onsets that is 0, and a pull's frames may be NULL. */
size_t sfe_extractor_width(const sfe_extractor *extractor);

/* The next three return 0, or -1 once any of them has failed. */

/* Takes a copy of the next bytes of a WAV, RF64 or SPHERE file, or of raw PCM, cut anywhere. Pull
 * between pushes to keep memory flat. */
int sfe_extractor_push(sfe_extractor *extractor, const void *audio, size_t size);

/* Ends the audio, which lets the last frames out. */
int sfe_extractor_end(sfe_extractor *extractor);

/* Computes up to `room` frames into `frames`, and sets `count`. Fewer than `room` mean that more
 * audio is needed or, after the end, that these are the last. */
int sfe_extractor_pull(sfe_extractor *extractor, float *frames, size_t room, size_t *count);

/* Later releases may add members at the end. */
typedef struct {
    double start, end; /* seconds */
    const char *name;  /* the engine owns it */
    float confidence;  /* from 0 to 1 */
} sfe_phone;

/* With phones among the stages: takes the next that a pull has decided, or gives NULL. It lasts
 * until the next call. Take them after each pull to keep memory flat. */
const sfe_phone *sfe_extractor_phone(sfe_extractor *extractor);

/* A phone that has just started. It is provisional: the final phones may differ, and no onset is
 * taken back. Later releases may add members at the end. */
typedef struct {
    double start;     /* seconds */
    const char *name; /* the engine owns it */
} sfe_onset;

/* With onsets among the stages: takes the next that a pull has found, or gives NULL. It lasts until
 * the next call. Take them after each pull to keep memory flat. */
const sfe_onset *sfe_extractor_onset(sfe_extractor *extractor);

/* Why it failed, or NULL if it has not. The extractor owns the text. */
const char *sfe_extractor_error(const sfe_extractor *extractor);

/* Takes the next warning about the audio, or gives NULL. The text lasts until the next call. */
const char *sfe_extractor_warning(sfe_extractor *extractor);

#ifdef __cplusplus
}
#endif

#endif
