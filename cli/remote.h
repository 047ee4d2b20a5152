/* Runs one recording through the daemon. */
#ifndef SFE_CLI_REMOTE_H
#define SFE_CLI_REMOTE_H

#include "cli/arguments.h"
#include "model/corpus/extract.h"
#include "proto/sparsefeat-client.h"

typedef struct {
    const char *socket;   /* NULL for the default */
    const char *model;    /* the name of a served model; NULL for the default */
    const char *model_id; /* if set, only a model whose id starts with this will do */
    const char *input;
    string_list settings;
    size_t chunk_bytes; /* the most audio in one message; 0 for as much as there is */
    sfe_sink sink;
    /* If set, is given the sink's `user` and each description, and may refuse it. */
    bool (*described)(void *user, const sfe_event *description, sfe_error *error);
} remote_job;

/* For live input, such as a pipe from a microphone, the first Ctrl-C is the end of the audio. */
bool remote_run(const remote_job *job, sfe_error *error);

/* NULL, with an error that says how to get a daemon, if none is at `path`. */
sfe_client *remote_connect(const char *path, sfe_error *error);

#endif
