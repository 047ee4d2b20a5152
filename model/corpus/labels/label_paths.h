/* Where a recording's label file lies. Safe on any thread, except where said. */
#ifndef SFE_MODEL_CORPUS_LABELS_LABEL_PATHS_H
#define SFE_MODEL_CORPUS_LABELS_LABEL_PATHS_H

#include "model/corpus/corpus.h"

#include <limits.h>

/* Whether the name has the extension of a label file. */
bool sfe_is_label_name(const char *path);

/* Each of the next three gives whether there is such a file, and then leaves it in `path`. */
bool sfe_label_path_in(char path[PATH_MAX], const char *folder, const char *key);
bool sfe_label_path_beside(char path[PATH_MAX], const char *audio);

/* The sisters of the folder last looked at that hold no audio. All zero is empty. One thread at a
 * time. */
typedef struct {
    char parent[PATH_MAX];
    sfe_buffer names;  /* each ends in a zero byte */
    size_t with_audio; /* the other folders there */
} sfe_sister_folders;

/* Having two such files is a failure. */
bool sfe_label_path_in_sister(char path[PATH_MAX], const sfe_utterance *utterance,
                              sfe_sister_folders *sisters, bool *is_found, sfe_error *error);

#endif
