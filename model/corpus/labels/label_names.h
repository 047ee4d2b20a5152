/* What a label file is called, and whether it is only a guess. Safe on any thread. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* The length of a path without the extension of a label file; 0 if it has none. */
size_t sfe_label_stem(const char *path);

/* Finds the next label file whose path is `stem` and an extension, in order of preference. `*next`
 * starts at 0. */
bool sfe_next_label_file(char path[PATH_MAX], const char *stem, size_t *next);

/* `phones` leaves a stamp for each file that it writes to a folder: an empty file in a hidden
 * folder beside it, named after the hash of its contents. So a file that anyone edits loses it. */
void sfe_guess_stamp(char stamp[PATH_MAX], const char *path, const void *contents, size_t size);
bool sfe_is_guess(const char *path);

/* A second stamp is named after the file's stem, so it outlasts a correction. */
void sfe_guess_name_stamp(char stamp[PATH_MAX], const char *stem);
bool sfe_was_guessed(const char *stem);
