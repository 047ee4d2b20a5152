/* Reading whole files, and writing files so that a failure leaves no half of one. */
#pragma once

#include "common/buffer.h"
#include "common/temporary.h"

#include <stdio.h>

/* Appends the file to `contents`, which the caller frees whatever the outcome. A zero byte follows
 * the contents, outside their size. */
bool sfe_file_read(const char *path, size_t max_bytes, sfe_buffer *contents, sfe_error *error);

/* Whether both name one regular file: the same that exists, or the same place for one to come. */
bool sfe_is_same_file(const char *a, const char *b);

/* Whether the two paths, which need not exist, lie in one folder that does. */
bool sfe_is_in_same_folder(const char *a, const char *b);

/* The length of a path without its last part, but with the slash before that. */
int sfe_folder_length(const char *path);

/* Each follows links. "-" is neither. */
bool sfe_is_folder(const char *path);
bool sfe_is_regular_file(const char *path);

/* Creates the missing folders above `path`. */
bool sfe_file_make_parents(const char *path, sfe_error *error);

/* For the top of main: takes the place of a closed standard input, output or error, which the next
 * file to be opened would otherwise get. */
void sfe_hold_standard_descriptors(void);

/* A file that is written as a temporary one, and then atomically renamed. "-" is standard
 * output; that, /dev/fd/N, a device and a pipe are written directly. A link stays a link, and a
 * replaced file keeps its owner and mode as far as that is allowed. One thread at a time. */
typedef struct {
    FILE *file;
    char *path;        /* as given, for messages */
    char *target;      /* where its links lead */
    bool is_temporary; /* or else it is written directly, and is not seekable */
    sfe_temporary temporary;
} sfe_output;

/* After a failure, as when all zero, the output needs no closing but allows it. */
bool sfe_output_open(sfe_output *output, const char *path, sfe_error *error);

/* Writes and flushes. After a failure, a temporary file is as it was before, and still usable. */
bool sfe_output_write(sfe_output *output, const void *bytes, size_t size, sfe_error *error);
bool sfe_output_flush(sfe_output *output, sfe_error *error);

/* Renames the file, and closes the output whatever the outcome. `durable` first waits
 * for the disk, which suits a file that replaces something costly. */
bool sfe_output_commit(sfe_output *output, bool durable, sfe_error *error);

/* The same for a temporary file, but to another path in its target's folder. */
bool sfe_output_commit_as(sfe_output *output, const char *path, bool durable, sfe_error *error);

/* Closes the output and removes what was written, unless it has been committed. */
void sfe_output_discard(sfe_output *output);
