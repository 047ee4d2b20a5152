/* One client's conversation: request bytes in, reply bytes out, and no I/O of its own.
 * One thread at a time. */
#ifndef SFE_DAEMON_SESSION_H
#define SFE_DAEMON_SESSION_H

#include "model/stream.h"
#include "proto/wire.h"

typedef enum {
    SESSION_HUNGRY, /* everything received has been answered */
    SESSION_BUSY,   /* it wants another turn before more input */
    SESSION_OVER,   /* close the connection once the replies are written */
} session_state;

/* All zero but for the model is a new session. */
typedef struct {
    const sfe_model *model;
    sfe_buffer input;
    bool input_closed;
    uint32_t audio_due; /* bytes left of the AUDIO message being read */

    sfe_stream *stream; /* NULL between streams */
    bool lag_described;
    bool has_rows; /* may have, at least */
    bool ending;
    uint64_t frames_sent;
} session;

void session_free(session *s);

bool session_receive(session *s, const void *bytes, size_t size, sfe_error *error);

/* Does a bounded amount of work, and appends the replies to `replies`, which must be empty. */
session_state session_take_turn(session *s, sfe_buffer *replies);

/* Appends an ERROR message with one of the SFE_FAULT codes. */
void session_refuse(sfe_buffer *replies, uint32_t fault, const char *text);

#endif
