/* A file that holds the transcript of one recording. Safe on any thread. */
#pragma once

#include "common/error.h"

#include <limits.h>

/* Sets `*text` to the file's lines, joined by spaces, for the caller to free. It is NULL if the
 * file is empty, or holds timed labels instead. A TextGrid of words or sentences gives those. */
bool sfe_transcript_read(const char *path, char **text, sfe_error *error);

/* The same from STEM.lab, STEM.txt or STEM.TextGrid, if there is one. `path` says which gave the
 * text. */
bool sfe_transcript_read_at(const char *stem, char path[PATH_MAX], char **text, sfe_error *error);

bool sfe_is_utf8(const char *text);
