/* A file that is to take the place of another, and that does not outlive a killed process. It has
 * no name until it is complete. Where the file system cannot do that, as with NFS, it has a hidden
 * name and a lock, and the next one for the same target removes it if the lock is gone.
 * One thread at a time. */
#pragma once

#include "common/error.h"

typedef struct {
    int fd;     /* open for writing */
    char *name; /* NULL while it has none */
} sfe_temporary;

/* Each sets errno if it fails. Once opened, the file must be closed whatever else happens. */
bool sfe_temporary_open(sfe_temporary *file, const char *target);

/* Atomically replaces `target`, which must be in the folder of the one that it was opened for. */
bool sfe_temporary_rename(sfe_temporary *file, const char *target);

/* Removes the file, unless it has been renamed. */
void sfe_temporary_close(sfe_temporary *file);

/* The descriptor of a file with no name in $TMPDIR, to write and read back; or -1, with an error
 * that says that it cannot do `action`. */
int sfe_scratch_file(const char *action, sfe_error *error);
