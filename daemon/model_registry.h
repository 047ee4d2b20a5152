/* The models being served, by name. Any thread may acquire or release one. */
#pragma once

#include "daemon/settings.h"
#include "model/model.h"

#include <pthread.h>
#include <stdatomic.h>

typedef _Atomic uint64_t counter;

/* A model lasts until the registry and every stream have released it. */
typedef struct {
    sfe_model *model;
    atomic_size_t references;
    counter streams_open, streams_started, frames;
} shared_model;

typedef struct {
    size_t count;
    struct {
        char name[MODEL_NAME_SIZE];
        shared_model *shared;
    } entries[MAX_MODELS];
} model_list;

/* A registry starts all zero, except for its lock. Only the one thread that loads models may read
 * the list without holding that lock. */
typedef struct {
    pthread_mutex_t lock;
    model_list list;
} model_registry;

/* Loads the models that the settings name, then swaps them all in at once. A failure changes
 * nothing. */
bool registry_load(model_registry *registry, const settings *s, sfe_error *error);

typedef struct {
    const char *name, *id; /* NULL matches any, and the start of an id is enough. */
    bool prefers_head;
} model_query;

/* Finds the first model that matches, or the first of them with a phone head if that is preferred.
 * The caller releases the model. */
shared_model *registry_acquire(model_registry *registry, model_query query, sfe_error *error);

/* NULL is allowed. */
void shared_model_release(shared_model *shared);
void model_list_release(model_list *list);
