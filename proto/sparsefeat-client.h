/* A client for sparsefeatd. It links libc alone.
 *
 * Nothing here waits except sfe_client_connect and sfe_client_wait. Requests are queued, and
 * sfe_client_next moves bytes both ways, so the daemon's back-pressure cannot deadlock a caller:
 *
 *     sfe_client_start(client, options);
 *     sfe_client_send(client, wav, size);
 *     sfe_client_end(client);
 *     until a DONE or an ERROR event:
 *         event = sfe_client_next(client);
 *         if (!event) sfe_client_wait(client, -1);
 *
 * In an event loop of your own, watch sfe_client_fd for reading, and for writing too while
 * sfe_client_unsent is not 0. When it is ready, call sfe_client_next until it returns NULL.
 *
 * Functions that return int give 0, or -1 with errno set. One thread at a time may use a client;
 * different clients are independent. No SIGPIPE is raised. */
#ifndef SPARSEFEAT_CLIENT_H
#define SPARSEFEAT_CLIENT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sfe_client sfe_client;

typedef enum {
    SFE_EVENT_DESCRIPTION, /* before any frames; again if resampling changes the look-ahead */
    SFE_EVENT_FRAMES,
    SFE_EVENT_DONE, /* the stream is whole; another may be started */
    SFE_EVENT_WARNING,
    SFE_EVENT_ERROR, /* the connection is over; every later call gives this event again */
    SFE_EVENT_PHONE, /* only with phones among the stages */
    SFE_EVENT_ONSET  /* only with onsets: a phone has started, though the final ones may differ */
} sfe_event_kind;

/* The codes of errors and warnings. Later releases may add more. */
enum {
    SFE_FAULT_CONNECTION = 0, /* lost, or not speaking the protocol; found by this library */
    SFE_FAULT_PROTOCOL = 1,
    SFE_FAULT_OPTION = 2,
    SFE_FAULT_AUDIO = 3,
    SFE_FAULT_LIMIT = 4,
    SFE_FAULT_MODEL = 5,
    SFE_FAULT_RESOURCES = 6,
    SFE_FAULT_STOPPING = 7,
    SFE_FAULT_DENIED = 8,
    SFE_FAULT_UPSAMPLED = 101,
    SFE_FAULT_TRUNCATED = 102,
    SFE_FAULT_SUSPECT = 103 /* sent only by a daemon of version 0.2 */
};

/* The client owns an event and all it points to, until the next sfe_client_next. Later releases
 * may add members at the end. */
typedef struct {
    sfe_event_kind kind;

    /* From the DESCRIPTION on: */
    const char *model_id;
    size_t width;           /* floats in a frame; 0 with only phones or onsets */
    uint32_t rate;          /* the model's, in Hz */
    uint32_t frame_length;  /* samples at that rate */
    uint32_t frame_shift;   /* samples at that rate */
    uint32_t look_ahead_us; /* UINT32_MAX if frames wait for the end of the audio */

    const float *frames; /* FRAMES: `count` rows of `width` */
    size_t count;
    uint64_t position; /* FRAMES: the index of the first. DONE: the total. */

    uint32_t code;    /* WARNING and ERROR */
    const char *text; /* WARNING and ERROR */

    /* From the DESCRIPTION on, with the stage posteriors, phones or onsets; otherwise 0 of them. */
    const char *const *phone_names; /* UTF-8, in the order of the posteriors */
    size_t phone_count;

    /* PHONE and ONSET. An onset's end and confidence are 0. */
    const char *phone; /* one of those names */
    double start, end; /* seconds */
    float confidence;  /* from 0 to 1 */
} sfe_event;

/* $SPARSEFEAT_SOCKET, or else /run/sparsefeat.sock. */
const char *sfe_client_default_socket(void);

/* NULL means the default socket. Returns NULL, with errno set, on failure. */
sfe_client *sfe_client_connect(const char *path);

/* Abandons any stream in progress. NULL is allowed. */
void sfe_client_close(sfe_client *client);

/* Starts a stream. `options` is NULL, or NULL-terminated "name=value" strings such as
 * "raw=s16le:16000:1", "stage=mfcc" and "model=NAME". */
int sfe_client_start(sfe_client *client, const char *const *options);

/* Queues a copy of audio bytes, which may be cut anywhere. To keep memory flat, send only while
 * sfe_client_unsent is small. */
int sfe_client_send(sfe_client *client, const void *audio, size_t size);

/* Ends the audio; the last frames and a DONE event follow. */
int sfe_client_end(sfe_client *client);

/* Writes what it can, and returns the next event, or NULL if none is ready. */
const sfe_event *sfe_client_next(sfe_client *client);

/* After sfe_client_next gave NULL: waits until it is worth calling again, for at most `timeout_ms`
 * unless that is -1. Running out of time is ETIMEDOUT. */
int sfe_client_wait(sfe_client *client, int timeout_ms);

int sfe_client_fd(const sfe_client *client);

/* Bytes that are queued and not yet written. */
size_t sfe_client_unsent(const sfe_client *client);

#ifdef __cplusplus
}
#endif

#endif
