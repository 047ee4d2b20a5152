/* A set of files, by device and inode, so whatever path leads to one. All zero is empty. Any number
 * of threads may search it while none adds. */
#pragma once

#include "common/error.h"

#include <sys/stat.h>

typedef struct {
    void *root;
} sfe_file_set;

bool sfe_file_set_add(sfe_file_set *set, const struct stat *file, sfe_error *error);
bool sfe_file_set_has(const sfe_file_set *set, const struct stat *file);
void sfe_file_set_free(sfe_file_set *set);
