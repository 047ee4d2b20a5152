#include "common/file_set.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t device, inode;
} identity;

static int compare(const void *a, const void *b) {
    return memcmp(a, b, sizeof(identity));
}

bool sfe_file_set_has(const sfe_file_set *set, const struct stat *file) {
    return tfind(&(identity){.device = file->st_dev, .inode = file->st_ino}, &set->root, compare);
}

bool sfe_file_set_add(sfe_file_set *set, const struct stat *file, sfe_error *error) {
    identity *key = malloc(sizeof *key);
    if (!key)
        return sfe_fail_memory(error);
    *key = (identity){.device = file->st_dev, .inode = file->st_ino};
    identity **kept = tsearch(key, &set->root, compare);
    if (!kept || *kept != key)
        free(key);
    return sfe_allocated(kept, error) != NULL;
}

void sfe_file_set_free(sfe_file_set *set) {
    tdestroy(set->root, free);
    set->root = NULL;
}
