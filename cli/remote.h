/* Runs one recording through the daemon. */
#pragma once

#include "cli/arguments.h"
#include "model/corpus/extract.h"
#include "model/corpus/labels/label_source.h"
#include "proto/sparsefeat-client.h"

typedef struct {
    const char *socket;   /* NULL for the default */
    const char *model;    /* the name of a served model; NULL for the default */
    const char *model_id; /* if set, only a model whose id starts with this will do */
    const char *name;     /* for messages; NULL for the input's own */
    string_list settings;
    size_t chunk_bytes;       /* the most audio in one message; 0 for as much as there is */
    const sfe_labels *labels; /* if set, the sink takes one pooled vector for each */
    sfe_sink sink;
    sfe_phone_sink phones; /* if set, takes the phones, and there are no frames */
    bool wants_onsets;     /* in place of the final phones */
    double *row_seconds;   /* if set, is given the frame shift before the sink is first called */
} remote_job;

/* Safe on any thread. */
bool remote_run(const remote_job *job, const sfe_utterance *input, sfe_error *error);

/* NULL, with an error that says how to get a daemon, if none is at `path`. */
sfe_client *remote_connect(const char *path, sfe_error *error);
