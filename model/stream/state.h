/* The inside of a stream, for the files of this folder alone. */
#pragma once

#include "model/phones/onsets.h"
#include "model/stream/front.h"

typedef struct sfe_stream {
    const sfe_model *model; /* the caller's, or `own_model` */
    sfe_model *own_model;   /* NULL unless the options choose a front end */
    sfe_options options;
    size_t width;
    size_t encoded_width, states; /* floats from the encoder and from the head; 0 if not needed */
    sfe_front front;
    char *history;              /* of the layers that remember; NULL if none is run */
    uint64_t position;          /* the index of the next row */
    sfe_phone_decoder *decoder; /* NULL unless phones or onsets are still to come */
    size_t prepared;            /* rows that the next pull should find ready */
    float *encoded;             /* NULL unless a shared pass has encoded those rows */
    sfe_buffer phones, onsets;  /* decoded, and not yet taken */
    sfe_onset_finder onset_finder;
} sfe_stream;

/* An encoded row holds the encoder's output, and then the head's. */
static inline size_t sfe_stream_encoded_stride(const sfe_stream *stream) {
    return sfe_round_up(stream->encoded_width + stream->states, SFE_PANEL);
}

/* The memory of a pass. It is one block, which the allocator can reuse for the next pass without
 * fresh pages. Each part starts a cache line. */
typedef struct {
    void *block; /* which the caller frees */
    float *encoded;
    void *scratch;
    void *spare;
} sfe_workspace;

/* Makes room for `rows` encoded rows, their scratch, and `spare` bytes. */
bool sfe_workspace_open(sfe_workspace *space, const sfe_stream *stream, size_t rows, size_t spare,
                        sfe_error *error);

/* Returns a batch whose input is the windows of the next `count` rows. */
sfe_batch sfe_stream_windows(const sfe_stream *stream, size_t count);

/* Runs windows, with their histories, through the encoder and, if the stream needs it, the head. */
bool sfe_stream_encode(const sfe_stream *stream, sfe_batch batch, const sfe_workspace *space,
                       sfe_error *error);

bool sfe_stream_open_decoder(sfe_stream *stream, sfe_error *error);

/* Decodes `count` encoded rows. */
bool sfe_stream_decode(sfe_stream *stream, size_t count, const float *encoded, sfe_error *error);

/* Decides the last phones and onsets, and closes the decoder. */
bool sfe_stream_finish_decoding(sfe_stream *stream, sfe_error *error);
