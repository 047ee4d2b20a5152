#include "daemon/model_registry.h"

#include <stdlib.h>
#include <string.h>

enum { SHORTEST_ID = 8 };

void shared_model_release(shared_model *shared) {
    if (!shared || --shared->references > 0)
        return;
    sfe_model_free(shared->model);
    free(shared);
}

void model_list_release(model_list *list) {
    while (list->count > 0)
        shared_model_release(list->entries[--list->count].shared);
}

static void explain_not_found(const model_list *list, const char *name, const char *id,
                              sfe_error *error) {
    char served[sizeof error->text] = "";
    for (size_t i = 0; i < list->count; i++)
        sfe_text_append(served, sizeof served, "%s%s (id %.12s)", i ? ", " : "",
                        list->entries[i].name, list->entries[i].shared->model->id);
    if (name && id)
        sfe_error_set(error, SFE_E_MODEL, "no model is named '%.64s' and has the id %s; serving %s",
                      name, id, served);
    else if (name)
        sfe_error_set(error, SFE_E_MODEL, "no model is named '%.64s'; serving %s", name, served);
    else
        sfe_error_set(error, SFE_E_MODEL, "no model has the id %s; serving %s", id, served);
}

static bool check_id(const char *id, sfe_error *error) {
    const size_t digits = strspn(id, "0123456789abcdefABCDEF");
    if (id[digits] || digits < SHORTEST_ID || digits > SFE_ID_LENGTH)
        return sfe_fail(error, SFE_E_OPTION,
                        "model-id must be %d to %d hexadecimal digits, not '%.100s'", SHORTEST_ID,
                        SFE_ID_LENGTH, id);
    return true;
}

static shared_model *find(const model_list *list, model_query query) {
    shared_model *first = NULL;
    for (size_t i = 0; i < list->count; i++) {
        shared_model *shared = list->entries[i].shared;
        if (query.name && strcasecmp(query.name, list->entries[i].name) != 0)
            continue;
        if (query.id && strncasecmp(query.id, shared->model->id, strlen(query.id)) != 0)
            continue;
        if (!query.prefers_head || shared->model->head.phones > 0)
            return shared;
        first = first ? first : shared;
    }
    return first;
}

shared_model *registry_acquire(model_registry *registry, model_query query, sfe_error *error) {
    if (query.id && !check_id(query.id, error))
        return NULL;
    pthread_mutex_lock(&registry->lock);
    shared_model *found = find(&registry->list, query);
    if (found)
        found->references++;
    else
        explain_not_found(&registry->list, query.name, query.id, error);
    pthread_mutex_unlock(&registry->lock);
    return found;
}

static shared_model *load(model_registry *registry, const model_source *source, sfe_error *error) {
    const char *path = source->path;
    sfe_model *model = sfe_model_load(path, error);
    if (!model)
        return NULL;
    shared_model *shared = NULL;
    if (!model->mfcc) {
        sfe_error_set(error, SFE_E_MODEL, "%s: the model takes rows of a matrix, not audio", path);
        goto discard;
    }
    /* An unchanged model keeps its one copy, or endless streams would pin one for each reload. */
    shared = registry_acquire(registry, (model_query){.name = source->name, .id = model->id},
                              &(sfe_error){0});
    if (shared)
        goto discard;
    shared = sfe_allocated(malloc(sizeof *shared), error);
    if (!shared)
        goto discard;
    *shared = (shared_model){.model = model, .references = 1};
    return shared;
discard:
    sfe_model_free(model);
    return shared;
}

bool registry_load(model_registry *registry, const settings *s, sfe_error *error) {
    model_list fresh = {0};
    for (; fresh.count < s->model_count; fresh.count++) {
        const model_source *source = &s->models[fresh.count];
        memcpy(fresh.entries[fresh.count].name, source->name, sizeof source->name);
        fresh.entries[fresh.count].shared = load(registry, source, error);
        if (!fresh.entries[fresh.count].shared) {
            model_list_release(&fresh);
            return false; /* NOLINT(clang-analyzer-unix.Malloc): it cannot follow the counts */
        }
    }
    pthread_mutex_lock(&registry->lock);
    model_list old = registry->list;
    registry->list = fresh;
    pthread_mutex_unlock(&registry->lock);
    model_list_release(&old);
    return true;
}
