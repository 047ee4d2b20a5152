/* The feature stream: audio bytes are pushed in, cut anywhere, and rows are pulled out as soon as
 * their look-ahead is in. The rows do not depend on the size of any push or pull.
 *
 * One thread at a time. After a failure it can only be freed. */
#pragma once

#include "dsp/audio/audio_stream.h"
#include "dsp/segment_pool.h"
#include "model/stream/options.h"

typedef struct sfe_stream sfe_stream;

typedef struct {
    sfe_segment time;
    size_t index;     /* among the head's phones */
    const char *name; /* the model owns it */
    float confidence;
} sfe_recognised;

/* The model must outlive the stream. The options are copied. */
sfe_stream *sfe_stream_new(const sfe_model *model, const sfe_options *options, sfe_error *error);
void sfe_stream_free(sfe_stream *stream);

/* Floats in a row: 0 if it gives only phones or onsets. The rows of a pull may then be NULL. */
size_t sfe_stream_width(const sfe_stream *stream);

/* The model's front end, with any changes that the options make. */
const sfe_frontend *sfe_stream_frontend(const sfe_stream *stream);

/* About how many bytes of memory it holds. */
size_t sfe_stream_memory(const sfe_stream *stream);

/* Its audio's decoder and resampler. */
const sfe_audio_stream *sfe_stream_audio(const sfe_stream *stream);

/* The most audio, in seconds, that must follow a frame before its row is ready; INFINITY if rows
 * wait for the end. It includes the resampler's lag once that is known. */
bool sfe_stream_look_ahead(const sfe_stream *stream, double *seconds, sfe_error *error);

/* Copies the bytes. The work is done by pulling, so pull between pushes to keep memory flat. */
bool sfe_stream_push(sfe_stream *stream, const void *bytes, size_t size, sfe_error *error);

/* Marks the end of the audio, which lets the last rows out. */
bool sfe_stream_finish(sfe_stream *stream, sfe_error *error);

/* Writes up to `room` rows. Fewer mean that more audio is needed or, after the end, that these
 * are the last. */
bool sfe_stream_pull(sfe_stream *stream, float *rows, size_t room, size_t *count, sfe_error *error);

enum { SFE_STREAMS_AT_ONCE = 24 };

/* These two let up to SFE_STREAMS_AT_ONCE streams share a pass over their model's weights, which
 * changes no bit. Prepare each, encode them, and then pull each with the same `room`, of at most
 * SFE_ENCODER_ROWS, with no push or finish in between. */
bool sfe_stream_prepare(sfe_stream *stream, size_t room, sfe_error *error);
void sfe_streams_encode(sfe_stream *const *streams, size_t count);

/* Takes the next onset that a pull has found or else the next final phone, if there is one. */
bool sfe_stream_phone(sfe_stream *stream, sfe_recognised *phone);

/* Each takes only its own kind. */
bool sfe_stream_onset(sfe_stream *stream, sfe_recognised *onset);
bool sfe_stream_final_phone(sfe_stream *stream, sfe_recognised *phone);

/* Takes the next warning that a push, a pull or the finish has raised, if there is one. */
bool sfe_stream_warning(sfe_stream *stream, sfe_error *warning);
