/* The transcripts of many recordings, under their names. A name is a key, or a path without its
 * extension. One thread at a time. */
#pragma once

#include "common/buffer.h"
#include "common/monitor.h"

typedef struct {
    char *path;   /* of the file that has the sentence; or the stem of a file of its own */
    char *text;   /* NULL for a file of its own */
    size_t line;  /* of that sentence */
    size_t rival; /* a line that gives the name another sentence; or 0 */
} sfe_transcript_entry;

/* All zero is empty. */
typedef struct {
    sfe_buffer entries;
    struct json_t *names, *base_names; /* Each maps to an entry's index, or to null if several. */
} sfe_transcript_index;

/* Adds a folder tree, a table, or lines of KEY SENTENCE. A bad row is skipped. */
bool sfe_transcript_index_add(sfe_transcript_index *index, const char *path,
                              const sfe_monitor *monitor, sfe_error *error);

/* Leaves an empty index. */
void sfe_transcript_index_free(sfe_transcript_index *index);

/* The entry with that name; or NULL. */
const sfe_transcript_entry *sfe_transcript_named(const sfe_transcript_index *index,
                                                 const char *name);

/* The only entry whose name has that last part; or NULL. */
const sfe_transcript_entry *sfe_transcript_ending_in(const sfe_transcript_index *index,
                                                     const char *base_name);

/* Whether a file's name shows that it holds the transcripts of many recordings. */
bool sfe_names_many_transcripts(const char *path);
