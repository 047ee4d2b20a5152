/* One file that takes an entry for each recording. Several threads may fill entries at once; they
 * reach the file in order of index. */
#pragma once

#include "cli/output/destination.h"
#include "cli/output/writer.h"

#include <pthread.h>

/* Where an entry starts in the file. */
typedef struct {
    const char *key;
    uint64_t offset;
} entry_place;

/* All zero is closed. Others may use the first two members while no entry is being filled. */
typedef struct {
    sfe_output output;
    sfe_buffer places;    /* an entry_place for each entry that has been written */
    bool writes_directly; /* With one thread and a seekable file, nothing need be held. */
    uint64_t size;        /* of the whole entries in the file */

    pthread_mutex_t lock; /* guards the rest, except an entry that is being filled or written */
    pthread_cond_t moved;
    size_t next; /* the index to write */
    bool is_writing;
    sfe_error failure;
    size_t entry_count;
    struct entry *entries; /* a ring */
} ordered_output;

/* The caller closes it whatever the outcome. */
bool ordered_output_open(ordered_output *ordered, const destination *to, size_t threads,
                         sfe_error *error);

/* Discards the output, unless it has been committed. */
void ordered_output_close(ordered_output *ordered);

/* Every index, from 0, must be reserved and then released, with none left out. Reserving waits
 * while the entry is too far ahead of those written, and gives a writer for the caller to begin.
 * One that is kept must have ended. A failure of either call is the file's, and final. */
writer *ordered_output_reserve(ordered_output *ordered, size_t index, sfe_error *error);
bool ordered_output_release(ordered_output *ordered, size_t index, bool keep, sfe_error *error);
