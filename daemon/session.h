/* One client's protocol state: request bytes in, reply bytes out, and no I/O of its own.
 * One thread at a time. */
#pragma once

#include "daemon/replies.h"
#include "daemon/service.h"
#include "model/stream/stream.h"

enum { SESSION_REPLY_ROOM = 140000 };

typedef enum {
    SESSION_NEEDS_INPUT, /* everything received has been answered */
    SESSION_BUSY,        /* it wants another turn before more input */
    SESSION_PREPARED,    /* it stopped before encoding, and wants the rest of its turn */
    SESSION_WAITING,     /* it wants another turn when a reload is over */
    SESSION_OVER,        /* close the connection once the replies are written */
} session_state;

/* A new session has its first three members set, and the rest zero. */
typedef struct {
    service *service;
    bool may_reload;
    bool is_over_limit; /* accepted past the connection limit, so it may start no stream */

    sfe_buffer input;       /* The owner appends to it, but not while the session is prepared. */
    bool input_closed;      /* set by the owner */
    uint32_t audio_due;     /* bytes left of the AUDIO message being read */
    uint64_t reload_ticket; /* the reload being waited for, or 0 */
    bool has_failed;

    sfe_stream *stream; /* NULL between streams */
    shared_model *model;
    bool lag_described, names_phones;
    bool may_have_rows, is_ending;
    bool is_under_way;  /* The stream has computed a frame, even if it sends none. */
    bool may_share;     /* set by the owner, for a turn that may stop at SESSION_PREPARED */
    uint64_t shared_ns; /* set by the owner: its part of the pass that encoded its prepared rows */
    uint64_t frames_sent;
    size_t turn_rows;    /* as many as a turn has time for */
    size_t stream_bytes; /* its share of the service's count */
    bool made_frames;    /* since the owner last cleared this */
} session;

/* A stream that is still running counts as a disconnection. */
void session_free(session *s);

/* Whether all that the next turn has to do is to encode a little audio, as for a live client. */
bool session_is_light(const session *s);

/* Does a bounded amount of work, and appends the replies to `replies`, which must be empty. If it
 * has SESSION_REPLY_ROOM, an ERROR always fits, even with no memory left. */
session_state session_take_turn(session *s, sfe_buffer *replies);

/* Ends the session, counts the error, and returns the ERROR to send. */
refusal session_refuse(session *s, uint32_t fault, const char *text);
