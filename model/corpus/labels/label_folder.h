/* The label files in one folder. A folder's path here is empty or ends in a slash. Safe on any
 * thread. */
#ifndef SFE_MODEL_CORPUS_LABELS_LABEL_FOLDER_H
#define SFE_MODEL_CORPUS_LABELS_LABEL_FOLDER_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* The file by which `phones` marks a folder as its own. */
#define SFE_GUESSES_MARK ".sparsefeat-guesses"

typedef enum {
    SFE_HOLDS_NEITHER = 1, /* or is not there */
    SFE_HOLDS_AUDIO,       /* whatever else it holds */
    SFE_HOLDS_GUESSES,     /* it has the mark */
    SFE_HOLDS_LABELS,
} sfe_folder_kind;

sfe_folder_kind sfe_folder_kind_of(const char *folder);

/* The length of a path without the extension of a label file; 0 if it has none. */
size_t sfe_label_stem(const char *path);

/* Each gives whether the folder has such a label file, and leaves it in `path`, or else "". */
bool sfe_label_file_named(char path[PATH_MAX], const char *folder, const char *stem);
bool sfe_label_file_for(char path[PATH_MAX], const char *folder, const char *audio);

#endif
