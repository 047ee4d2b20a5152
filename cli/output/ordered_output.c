#include "cli/output/ordered_output.h"

#include <stdlib.h>
#include <unistd.h>

/* Utterances differ in length, so a thread needs spare entries if it is not to wait for another. */
enum { ENTRIES_PER_THREAD = 3 };

struct entry {
    writer writer;
    bool is_released, is_kept;
};

bool ordered_output_open(ordered_output *ordered, const destination *to, size_t threads,
                         sfe_error *error) {
    *ordered =
        (ordered_output){.lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER};
    if (!guard_open(&ordered->output, to->path, to->kind, error))
        return false;
    ordered->writes_directly = threads == 1 && ordered->output.is_temporary;
    ordered->entry_count = threads == 1 ? 1 : ENTRIES_PER_THREAD * threads;
    ordered->entries = calloc(ordered->entry_count, sizeof(struct entry));
    return sfe_allocated(ordered->entries, error);
}

void ordered_output_close(ordered_output *ordered) {
    sfe_output_discard(&ordered->output);
    sfe_buffer_free(&ordered->places);
    for (size_t i = 0; ordered->entries && i < ordered->entry_count; i++)
        writer_free(&ordered->entries[i].writer);
    free(ordered->entries);
    *ordered = (ordered_output){0};
}

static bool write_entry(ordered_output *ordered, writer *w, sfe_error *error) {
    const entry_place place = {.key = w->about.key, .offset = ordered->size};
    if (!writer_write(w, &ordered->output, error))
        return false;
    ordered->size += sfe_buffer_size(&w->header) + w->passed_on + sfe_buffer_size(&w->body);
    return sfe_buffer_append(&ordered->places, &place, sizeof place, error);
}

static bool drop_entry(ordered_output *ordered, sfe_error *error) {
    FILE *file = ordered->output.file;
    const off_t size = (off_t)ordered->size;
    if (!ordered->writes_directly)
        return true;
    if (fseeko(file, size, SEEK_SET) != 0 || ftruncate(fileno(file), size) != 0)
        return sfe_fail_system(error, ordered->output.path, "write");
    return true;
}

/* Gives up the lock, and passes on a failure on any thread. */
static bool unlock_and_check(ordered_output *ordered, sfe_error *error) {
    const bool ok = sfe_check_kept(&ordered->failure, error);
    pthread_mutex_unlock(&ordered->lock);
    return ok;
}

writer *ordered_output_reserve(ordered_output *ordered, size_t index, sfe_error *error) {
    pthread_mutex_lock(&ordered->lock);
    while (index >= ordered->next + ordered->entry_count && ordered->failure.code == SFE_OK)
        pthread_cond_wait(&ordered->moved, &ordered->lock);
    if (!unlock_and_check(ordered, error))
        return NULL;
    return &ordered->entries[index % ordered->entry_count].writer;
}

/* Whichever thread finds the file free writes all that is ready, and the others carry on. */
bool ordered_output_release(ordered_output *ordered, size_t index, bool keep, sfe_error *error) {
    struct entry *entry = &ordered->entries[index % ordered->entry_count];
    pthread_mutex_lock(&ordered->lock);
    entry->is_released = true;
    entry->is_kept = keep;
    while (!ordered->is_writing && ordered->failure.code == SFE_OK) {
        entry = &ordered->entries[ordered->next % ordered->entry_count];
        if (!entry->is_released)
            break;
        ordered->is_writing = true;
        pthread_mutex_unlock(&ordered->lock);
        const bool ok = entry->is_kept ? write_entry(ordered, &entry->writer, error)
                                       : drop_entry(ordered, error);
        pthread_mutex_lock(&ordered->lock);
        if (!ok)
            ordered->failure = *error;
        ordered->is_writing = entry->is_released = false;
        ordered->next++;
        pthread_cond_broadcast(&ordered->moved);
    }
    return unlock_and_check(ordered, error);
}
