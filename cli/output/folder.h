/* An output folder, with a file for each key of a corpus. */
#pragma once

#include "cli/output/destination.h"

bool folder_make(const char *path, sfe_error *error);

/* As guard_open. A key with slashes gets folders of its own, and may not lead outside. Safe on any
 * thread. */
bool folder_open_member(sfe_output *output, const destination *to, const char *key,
                        sfe_error *error);
