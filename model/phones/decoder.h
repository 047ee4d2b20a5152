/* Turns a head's state posteriors into phones, frame by frame, by Viterbi search. A phone comes out
 * once all likely paths agree on it, or when it is overdue, and is then final. docs/how-it-works.md
 * gives the method. One thread at a time. */
#pragma once

#include "model/phones/head.h"

enum { SFE_MAX_DECODER_LAG = 200 };

typedef struct {
    uint64_t first, stop; /* frames */
    size_t phone;         /* among the head's */
    float confidence;     /* its mean posterior */
} sfe_decoded_phone;

typedef struct sfe_phone_decoder sfe_phone_decoder;

/* A phone is out by the time that frame `stop` + `lag` is in. The head must outlive the decoder.
 * Release it with free. */
sfe_phone_decoder *sfe_phone_decoder_open(const sfe_head *head, size_t lag, sfe_error *error);

/* In bytes; it never changes. */
size_t sfe_phone_decoder_memory(const sfe_phone_decoder *decoder);

/* Each appends the phones that it decides to `decided`, and fails only for lack of memory. The
 * finish lets the last out; nothing may follow it. */
bool sfe_phone_decoder_push(sfe_phone_decoder *decoder, const float *posteriors,
                            sfe_buffer *decided, sfe_error *error);
bool sfe_phone_decoder_finish(sfe_phone_decoder *decoder, sfe_buffer *decided, sfe_error *error);

/* A phone on the path that is the best for now. */
typedef struct {
    uint64_t first; /* frame */
    size_t phone;
    bool is_repeat; /* of the phone before it */
} sfe_likely_phone;

/* How many frames are in. */
uint64_t sfe_phone_decoder_frames(const sfe_phone_decoder *decoder);

/* The phone that holds a frame, which must be one of the last `lag` + 1 that are in. */
sfe_likely_phone sfe_phone_decoder_likely(const sfe_phone_decoder *decoder, uint64_t frame);
